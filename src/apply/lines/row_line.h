/*
 * row_line.h
 *		One change under one MAP line.
 */
#ifndef DDLGATE_APPLY_LINES_ROW_LINE_H
#define DDLGATE_APPLY_LINES_ROW_LINE_H

#include "apply/rows/row_table.h"

/*
 * line is the prepared table itself or one of its further ones.  The change is applied, or fails as
 * REPERROR says.
 */
extern void line_apply(Applier *applier, const RowTable *table, RowTable *line,
					   const RowChange *change);

/* The same for a truncate: of a list of RowTable that are emptied, and of one that keeps a history.
 */
extern void line_truncate(Applier *applier, List *lines, bool restart_identity);
extern void line_record_truncate(Applier *applier, const RowTable *table, RowTable *line);

/* Give a change to the table's lines for exceptions.  False if it has none. */
extern bool line_except(Applier *applier, const RowTable *table, const RowChange *change,
						int sqlstate, const char *error);

/* Label the change, which is NULL for a truncate, and return its text. */
extern const char *line_describe(Applier *applier, const RowTable *line, const RowChange *change);

#endif
