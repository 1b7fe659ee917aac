/*
 * row_target.h
 *		The target's tables, held open from one row to the next.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_TARGET_H
#define DDLGATE_APPLY_HEAP_ROW_TARGET_H

#include "nodes/execnodes.h"

#include "apply/state/applier.h"

typedef struct RowTarget
{
	Applier *applier;
	Relation relation;
	Oid role;
	TupleDesc columns; /* a copy that slots need not pin */
	EState *estate;
	ResultRelInfo *result;
	EPQState epq;
	ExprState **checks;			/* if some constraint is waived, the others; else NULL */
	Bitmapset *nullable;		/* the columns whose NOT NULL is waived */
	bool tests_bounds;			/* it is a partition, and its rows are held to that */
	bool runs_code;				/* a user's, which may look at other rows or change settings */
	bool defers_triggers;		/* some that fire here are deferrable */
	bool has_transition_tables; /* some that fire here read them */
	bool defers_constraints;	/* it has a deferrable unique or exclusion constraint */
	char *trigger_states;		/* each trigger's tgenabled */
	bool checked_identity[2];
	bool knows_versions; /* the next two, which AUTOCDR needs */
	Bitmapset *primary_key;
	Stamp truncated;
	List *waiting; /* inserts in the buffer */
	List *hashes;  /* of RowHash: each is told of every row that is written */
} RowTarget;

/* What a target is opened for. */
typedef struct RowPurpose
{
	List *source_checks; /* as in WireTable */
	bool refill;		 /* the rows are those of a rewrite, so no trigger fires */
} RowPurpose;

/*
 * Memory that lasts until the targets are closed.  From the first call until then, a snapshot is
 * active.
 */
extern MemoryContext row_targets_memory(Applier *applier);

/* The target for a table that is already locked, with its role in effect. */
extern RowTarget *row_target_open(Applier *applier, Oid relid, RowPurpose purpose);

/* Close them all, and leave the role.  No insert may be waiting. */
extern void row_targets_close(Applier *applier);

/* Open a table that is already locked, refusing one that must never take rows. */
extern Relation row_open_relation(Oid relid);

/* Qualified and quoted. */
extern char *row_relation_name(Relation relation);

/* Whether it is ENABLE REPLICA or ENABLE ALWAYS. */
extern bool row_trigger_fires(const Trigger *trigger);

/* Whether an expression calls a function that is not built in. */
extern bool row_expression_runs_code(Node *expression);

#endif
