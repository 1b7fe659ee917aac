/*
 * row_write.h
 *		Writing rows to a table that holds them: triggers, constraints, storage, indexes.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_WRITE_H
#define DDLGATE_APPLY_HEAP_ROW_WRITE_H

#include "apply/heap/row_target.h"

/*
 * Insert row if old is NULL, delete old if row is, else update.  old was just found in the table;
 * false means that someone changed it first, so find it again.  An insert may wait in a buffer,
 * but its slot is free on return.
 */
extern bool row_write(RowTarget *target, TupleTableSlot *old, TupleTableSlot *row);

/* Write the inserts that wait for one table, or for all.  Another role may be left in effect. */
extern void row_flush(RowTarget *target);
extern void row_flush_all(Applier *applier);

/* The same, and let the active snapshot see everything so far: before a user's code runs. */
extern void row_settle(Applier *applier);

/* Undo any settings that such code made, so that they do not reach the next row. */
extern void row_end_change(Applier *applier);

/* Whether this transaction wrote a stored row in the given command or a later one. */
extern bool row_written_since(TupleTableSlot *stored, CommandId command);

#endif
