/*
 * row_truncate.h
 *		Emptying the targets of the tables that a TRUNCATE emptied.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_TRUNCATE_H
#define DDLGATE_APPLY_ROWS_ROW_TRUNCATE_H

#include "apply/rows/row_table.h"

/* tables is a list of prepared RowTable that take truncates.  No table may be open. */
extern void row_truncate(Applier *applier, List *tables, bool restart_identity);

/* How many rows a table that holds rows has, counting no further than limit. */
extern int64 row_count_up_to(Relation relation, int64 limit);

#endif
