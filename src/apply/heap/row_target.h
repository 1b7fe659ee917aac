/*
 * row_target.h
 *		The target's tables, held open from one row to the next.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_TARGET_H
#define DDLGATE_APPLY_HEAP_ROW_TARGET_H

#include "apply/state/applier.h"
#include "nodes/execnodes.h"

typedef struct RowTarget
{
	Relation relation;
	Oid role;
	TupleDesc columns; /* a copy that slots need not pin */
	EState *estate;
	ResultRelInfo *result;
	EPQState epq;

	bool runs_code;			 /* a user's, which may look at other rows or change settings */
	bool defers_triggers;	 /* some that fire here are deferrable */
	bool defers_constraints; /* it has a deferrable unique or exclusion constraint */
	bool checked_identity[2];
	List *waiting; /* inserts in the buffer */
} RowTarget;

/*
 * Memory that lasts until the targets are closed.  From the first call until then, a snapshot is
 * active.
 */
extern MemoryContext row_targets_memory(void);

/*
 * The target for a table that is already locked, with its role in effect.  One that is opened for
 * a refill fires no triggers.  A refill or a load passes over NOT VALID constraints, which the
 * rows that a table already has need not meet.
 */
extern RowTarget *row_target_open(const Applier *applier, Oid relid, bool refill);

/* Close them all.  No insert may be waiting. */
extern void row_targets_close(void);

/* After a rollback, which has closed them. */
extern void row_targets_forget(void);

/* Whether an expression calls a function that is not built in. */
extern bool row_expression_runs_code(Node *expression);

#endif
