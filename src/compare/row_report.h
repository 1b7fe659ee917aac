/*
 * row_report.h
 *		A group's differing rows, as findings.
 */
#ifndef DDLGATE_COMPARE_ROW_REPORT_H
#define DDLGATE_COMPARE_ROW_REPORT_H

#include "compare/table_group.h"

/* Of Finding.  Prepares the group, and compares it under the active snapshot. */
extern List *rows_report(Comparison *comparison, TableGroup *group);

#endif
