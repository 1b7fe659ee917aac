/*
 * user_rows.h
 *		Which rows of a relation are its users', rather than an extension's.
 */
#ifndef DDLGATE_STORE_USER_ROWS_H
#define DDLGATE_STORE_USER_ROWS_H

#include "nodes/parsenodes.h"

/*
 * The WHERE clause for the rows of a relation that are its users' own: "" for all of them, NULL
 * for an extension's relation that is not configuration.
 */
extern const char *relation_user_rows(Oid relid);

/* Whether it was added to its extension outside any script.  Works in the output plugin. */
extern bool relation_was_added(Oid relid);

/* Before ALTER EXTENSION ... ADD or DROP runs, whose failure takes this back. */
extern void relation_note_membership(const AlterExtensionContentsStmt *statement);

#endif
