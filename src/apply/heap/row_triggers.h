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

extern bool row_trigger_fires(const Trigger *trigger);

/* Work out whether any fire on a target that is being opened. */
extern void row_triggers_open(RowTarget *target);

/* For a target that has some.  old is NULL for an insert, row for a delete.  False skips the row.
 */
extern bool row_triggers_before(RowTarget *target, ItemPointer old, TupleTableSlot *row);
extern void row_triggers_after(RowTarget *target, ItemPointer old, TupleTableSlot *row);

/* Whose may be deferred, or InvalidOid.  They must be fired before another role's triggers run. */
extern Oid row_triggers_deferring_role(void);

/* Fire those that were deferred, leaving no role in effect if there were any. */
extern void row_triggers_fire_deferred(void);

/* After a rollback of the whole transaction. */
extern void row_triggers_forget(void);

#endif
