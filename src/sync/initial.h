/*
 * initial.h
 *		The definitions of an initial load or a reload, and the end of either.
 *
 * But for the check, each is called outside a transaction, and commits its own work.
 */
#ifndef DDLGATE_SYNC_INITIAL_H
#define DDLGATE_SYNC_INITIAL_H

#include "sync/copy_plan.h"
#include "sync/job/snapshot.h"
#include "sync/job/watch.h"

/* Raise an error that names the cure, if such a load could not be made. */
extern void load_check(Source *source, const char *extract, InitialLoad load);

/*
 * Make the slot anew, apply the definitions, and set the position to the slot's start.  A fault may
 * repeat it.  Closes the connection, and returns the slot's snapshot.
 */
extern SourceSnapshot *load_begin(Applier *applier, Source *source);

/* For these two the stream must be at the snapshot's position.  Create the plan's missing tables.
 */
extern void load_define_tables(Applier *applier, const SourceSnapshot *snapshot, Watch *watch,
							   const CopyPlan *plan);

/* When all rows are in: fill the materialized views that waited for them, and end an initial load.
 */
extern void load_finish(Applier *applier, const SourceSnapshot *snapshot, Watch *watch,
						const CopyPlan *plan);

#endif
