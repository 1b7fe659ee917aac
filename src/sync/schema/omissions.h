/*
 * omissions.h
 *		What the source has and pg_dump's script would not make.
 */
#ifndef DDLGATE_SYNC_SCHEMA_OMISSIONS_H
#define DDLGATE_SYNC_SCHEMA_OMISSIONS_H

#include "nodes/parsenodes.h"

#include "remote/source.h"

/* Add to a list of ScriptStatement the DROP DEFAULT that it lacks for domains and columns. */
extern List *omissions_mend_defaults(Source *source, List *statements);

/* A script for the tables' extended statistics, which pg_dump omits when it is given tables. */
extern char *omissions_statistics(Source *source, List *names);

/* The source's tables that pg_dump writes without a column or constraint. */
extern List *omissions_find_tables(Source *source);

/* Raise an error if a statement creates one of those. */
extern void omissions_refuse(List *tables, const Node *tree);

/* The foreign keys that could refer to several indexes; and of those, the KeyIndex for a statement.
 */
extern List *omissions_find_keys(Source *source);
extern List *omissions_key_index(List *keys, const Source *source, const Node *tree);

#endif
