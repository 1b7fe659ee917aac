/*
 * row_error.h
 *		Saying which row failed, and what REPERROR makes of it.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_ERROR_H
#define DDLGATE_APPLY_ROWS_ROW_ERROR_H

#include "apply/rows/row_table.h"

/* Name the change in hand.  row may be NULL, and must outlive the label. */
extern void row_label(Applier *applier, const RowTable *table, const char *optype,
					  const WireValue *row);

typedef void (*RowWork)(Applier *applier, const void *argument);

/* Do work.  Its errors name the change in hand and the next step, and are noted for the history. */
extern void row_run_labeled(Applier *applier, RowWork work, const void *argument);

/* The same in a subtransaction, under REPERROR.   */
extern void row_attempt(Applier *applier, RowWork work, const void *argument);

/* The change in hand found no row: raise an error, or record it if REPERROR lets it pass. */
extern void row_not_found(Applier *applier, Relation relation);

#endif
