/*
 * row_triggers.h
 *		The row triggers that fire on a replica: ENABLE REPLICA and ENABLE ALWAYS.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_TRIGGERS_H
#define DDLGATE_APPLY_HEAP_ROW_TRIGGERS_H

#include "apply/heap/row_target.h"

static inline bool
row_has_triggers(const RowTarget *target)
{
	return target->result->ri_TrigDesc != NULL;
}

/* For a target that has some.  old is NULL for an insert, row for a delete.  False skips it. */
extern bool row_triggers_before(RowTarget *target, ItemPointer old, TupleTableSlot *row);
extern void row_triggers_after(RowTarget *target, ItemPointer old, TupleTableSlot *row);

/* Fire those that were deferred, leaving no role in effect if there were any. */
extern void row_triggers_fire_deferred(Applier *applier);

#endif
