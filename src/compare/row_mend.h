/*
 * row_mend.h
 *		Changing just the rows in which a group's target differs.
 */
#ifndef DDLGATE_COMPARE_ROW_MEND_H
#define DDLGATE_COMPARE_ROW_MEND_H

#include "compare/table_group.h"

/* For a prepared group, in a transaction that applies rows.  Returns how many it changed. */
extern int64 rows_mend(Comparison *comparison, const TableGroup *group);

#endif
