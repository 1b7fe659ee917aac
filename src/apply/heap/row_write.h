/*
 * row_write.h
 *		Writing rows to a table that holds them: triggers, constraints, storage, indexes.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_WRITE_H
#define DDLGATE_APPLY_HEAP_ROW_WRITE_H

#include "apply/heap/row_target.h"

/* The row may wait in a buffer; the slot is free on return. */
extern void row_insert(RowTarget *target, TupleTableSlot *row);

/* old was just found in the table.  False if someone changed it first: find it again. */
extern bool row_update(RowTarget *target, TupleTableSlot *old, TupleTableSlot *row);
extern bool row_delete(RowTarget *target, TupleTableSlot *old);

/* Write the inserts that wait for one table, or for all.  Another role may be left in effect. */
extern void row_flush(RowTarget *target);
extern void row_flush_all(void);

/* The same, and let the active snapshot see everything so far: before a user's code runs. */
extern void row_settle(void);

/* Undo any settings that such code made, so that they do not reach the next row. */
extern void row_end_change(void);

/* After a rollback. */
extern void row_write_forget(void);

/* Whether this transaction wrote a stored row in the given command or a later one. */
extern bool row_written_since(TupleTableSlot *stored, CommandId command);

#endif
