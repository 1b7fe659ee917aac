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

/* A change that failed, and the rule that decides what comes of it. */
typedef struct RowFailure
{
	ErrorRule rule;
	HistoryEntry entry;
	ErrorData *error; /* NULL if an event asked for it */
} RowFailure;

/* The same in a subtransaction, under REPERROR.  An error that it lets pass is left in *failure. */
extern void row_attempt(Applier *applier, RowWork work, const void *argument, RowFailure *failure);

/* The change in hand found no row: raise an error, or leave it in *failure if it may pass. */
extern void row_not_found(Applier *applier, Relation relation, RowFailure *failure);

/* The change in hand, which that option of its line says to ignore or discard. */
extern RowFailure row_event(const Applier *applier, ErrorResponse response, const char *option);

/* Record a failure and go on, or stop at it. */
extern void row_tolerate(Applier *applier, const RowFailure *failure);
extern void row_abend(Applier *applier, RowFailure *failure) __attribute__((noreturn));

extern char *row_label_text(const Applier *applier);
extern char *row_error_text(const ErrorData *error);

#endif
