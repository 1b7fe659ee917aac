/*
 * overtaken.h
 *		What other transactions changed between a statement and its commit.
 *
 * The view must not be entered.
 */
#ifndef DDLGATE_PLUGIN_OVERTAKEN_H
#define DDLGATE_PLUGIN_OVERTAKEN_H

#include "plugin/commit_view.h"
#include "wire/record.h"

/* Note in a record the schema, labels and composite type that have changed.  True if any has. */
extern bool overtaken_mark(CommitView *view, DdlRecord *record);

/* Whether LIKE would copy other indexes on the target than it did here. */
extern bool overtaken_models(CommitView *view, const CopiedIndexes *copied);

#endif
