/*
 * query_row.h
 *		A row of a query's result, as text.  catalog_query and source_query return lists of them.
 */
#ifndef DDLGATE_UTIL_QUERY_ROW_H
#define DDLGATE_UTIL_QUERY_ROW_H

#include "access/xlogdefs.h"
#include "nodes/pg_list.h"

typedef struct QueryRow
{
	List *names;  /* of the columns; the rows of one result share the list */
	List *values; /* of char *, which is NULL for an SQL null */
} QueryRow;

/* A null reads as NULL, InvalidOid, InvalidXLogRecPtr or false.  A missing column is an error. */
extern char *column_text(const QueryRow *row, const char *name);
extern Oid column_oid(const QueryRow *row, const char *name);
extern XLogRecPtr column_lsn(const QueryRow *row, const char *name);
extern bool column_is_true(const QueryRow *row, const char *name);

/* NULL if there are no rows. */
extern QueryRow *first_row(List *rows);

/* The answer to a query for one value; NULL if there are no rows. */
extern char *single_value(List *rows);

#endif
