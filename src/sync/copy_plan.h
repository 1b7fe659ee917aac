/*
 * copy_plan.h
 *		What to copy under a snapshot.
 */
#ifndef DDLGATE_SYNC_COPY_PLAN_H
#define DDLGATE_SYNC_COPY_PLAN_H

#include "apply/state/applier.h"

typedef struct CopyPlan
{
	bool replaces;	/* it is a reload, of tables that must be replaced together */
	bool mends;		/* by changing only the rows that differ */
	bool holds;		/* while the stream stands still */
	bool postpones; /* DDL since the snapshot keeps some table of the initial load out of it */
	List *tasks;	/* of CopyTask */
	List *tables;	/* of LoadTable: one for each task */
	List *missing;	/* of QualifiedName: the tables to create first, by their names on the source */
	List *targets;	/* the OIDs of all captured tables' targets */
} CopyPlan;

/*
 * source is under the snapshot, and the stream at its position.  Brings the requests and the
 * progress up to date, in the caller's transaction.  The initial load's tables come before reloads.
 */
extern CopyPlan *plan_copy(Applier *applier, Source *source);

/* These follow the definitions, in their transaction.  Each takes a list of LoadTable. */
extern void plan_note_created(Applier *applier, List *tables);
extern void plan_request_all(Applier *applier, Source *source, List *tables);

/* For a resync: request every table that the snapshot sees, in place of all earlier requests. */
extern void plan_mend_all(Applier *applier, Source *source);

#endif
