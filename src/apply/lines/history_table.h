/*
 * history_table.h
 *		Keeping a history table fit for the rows that come.
 */
#ifndef DDLGATE_APPLY_LINES_HISTORY_TABLE_H
#define DDLGATE_APPLY_LINES_HISTORY_TABLE_H

#include "apply/rows/row_table.h"

/* What ALTER TABLE must do so that a column holds its past and that type too; NULL if nothing. */
extern const char *history_widening(Oid relid, const char *column, Oid type, int32 typmod);

/* The type of a column that is made for a COLMAP's expression. */
extern const char *history_stamp_type(const Term *term);

/* ddlgate has made the table, so it lacks no column by anyone's choice. */
extern void history_note_made(Oid relid);

/* Make or alter the target of a line that is about to be bound.  It may close all tables. */
extern void history_fit(Applier *applier, const RowTable *table, const RowTable *line);

#endif
