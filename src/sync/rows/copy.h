/*
 * copy.h
 *		Which tables can be copied, and how far a copy is.
 */
#ifndef DDLGATE_SYNC_ROWS_COPY_H
#define DDLGATE_SYNC_ROWS_COPY_H

#include "apply/state/applier.h"
#include "sync/job/progress.h"
#include "sync/rows/board.h"
#include "wire/answers.h"

/* Of LoadTable: all that the extract captures.  Needs a transaction. */
extern List *copy_list_tables(Source *source, const char *extract);

/* Whether a replicat's rules take a table's rows. */
extern bool copy_takes_rows(const RuleSet *rules, const LoadTable *table);

/* Raise an error that names the first of them that the login may not read whole. */
extern void copy_require_readable(Source *source, List *tables);

/* Raise an error that names the first target table that holds rows. */
extern void copy_refuse_occupied(Applier *applier, List *tables);

extern Progress copy_progress(const CopyTask *task);

#endif
