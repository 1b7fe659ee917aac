/*
 * row_error.h
 *		Saying which row failed, and what REPERROR makes of it.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_ERROR_H
#define DDLGATE_APPLY_ROWS_ROW_ERROR_H

#include "apply/rows/row_table.h"

/* Names a change. */
typedef struct RowLabel
{
	const RowTable *table; /* NULL if no change is in hand */
	const char *optype;
	int nvalues;
	WireValue values[ROW_SHOWN_COLUMNS];
} RowLabel;

/* The change that an error would be blamed on. */
extern RowLabel row_in_hand;

/* Set it.  row may be NULL, and must outlive the label. */
extern void row_label(const RowTable *table, const char *optype, const WireValue *row);

/* Copy it with its values, into the current memory context. */
extern void row_label_save(RowLabel *copy);

typedef void (*RowWork)(Applier *applier, const void *argument);

/* Do work.  Its errors name the change in hand and the next step, and are noted for the history. */
extern void row_guard(Applier *applier, RowWork work, const void *argument);

/* The same in a subtransaction, under REPERROR.  forget is called after each rollback. */
extern void row_attempt(Applier *applier, RowWork work, const void *argument, void (*forget)(void));

/* The change in hand found no row: raise an error, or record it if REPERROR lets it pass. */
extern void row_not_found(Applier *applier, Relation relation);

#endif
