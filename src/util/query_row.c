/*
 * query_row.c
 *		Reading a query's result by the names of its columns.
 *
 * The result may come from another server, so its columns are checked rather than asserted.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/pg_lsn.h"

#include "util/query_row.h"

char *
column_text(const QueryRow *row, const char *name)
{
	foreach_ptr (const char, column, row->names)
	{
		if (strcmp(column, name) == 0)
			return list_nth(row->values, foreach_current_index(column));
	}
	ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
			errmsg("the result of a query has no column \"%s\"", name));
}

Oid
column_oid(const QueryRow *row, const char *name)
{
	const char *text = column_text(row, name);

	return text ? atooid(text) : InvalidOid;
}

XLogRecPtr
column_lsn(const QueryRow *row, const char *name)
{
	const char *text = column_text(row, name);

	return text ? DatumGetLSN(DirectFunctionCall1(pg_lsn_in, CStringGetDatum(text)))
				: InvalidXLogRecPtr;
}

bool
column_is_true(const QueryRow *row, const char *name)
{
	const char *text = column_text(row, name);

	return text != NULL && text[0] == 't';
}

QueryRow *
first_row(List *rows)
{
	return rows != NIL ? linitial(rows) : NULL;
}

char *
single_value(List *rows)
{
	const QueryRow *row = first_row(rows);

	if (row != NULL && list_length(row->values) != 1)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the result of a query has %d columns instead of one",
					   list_length(row->values)));
	return row ? linitial(row->values) : NULL;
}
