/*
 * row_change.h
 *		One insert, update or delete, on a bound table.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_CHANGE_H
#define DDLGATE_APPLY_ROWS_ROW_CHANGE_H

#include "apply/rows/row_binding.h"

/*
 * Under HANDLECOLLISIONS, if its rules ask for that or it is loose.  False if the row is missing
 * and that counts.
 */
extern bool row_change_apply(RowBinding *binding, const RowChange *change, bool is_loose);

/*
 * With no regard to collisions.  The update is of the row that has new_row's key, if there is one.
 */
extern void row_change_insert(RowBinding *binding, const WireValue *new_row);
extern bool row_change_overwrite(RowBinding *binding, const WireValue *new_row);

/* The steps of a change, for those that have conflict rules.  The caller clears what it found. */
extern TupleTableSlot *row_change_find(RowBinding *binding, TupleTableSlot *wanted, bool expected,
									   RowRoute **holder);

/* False if someone changed the row first. */
extern bool row_change_update(RowBinding *binding, RowRoute *holder, TupleTableSlot *stored,
							  TupleTableSlot *row);
extern bool row_change_delete(RowBinding *binding, RowRoute *holder, TupleTableSlot *stored);

/* Insert a row that was not found.  If someone is quicker, that is a passing fault. */
extern void row_change_insert_now(RowBinding *binding, const WireValue *new_row);

#endif
