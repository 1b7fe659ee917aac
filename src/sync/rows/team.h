/*
 * team.h
 *		The jobs that copy tables under one snapshot, as the replicat sees them.
 */
#ifndef DDLGATE_SYNC_ROWS_TEAM_H
#define DDLGATE_SYNC_ROWS_TEAM_H

#include "apply/state/applier.h"
#include "sync/rows/board.h"
#include "sync/rows/change_spool.h"

typedef struct Team
{
	Applier *applier;
	dsm_segment *segment;
	Board *board;
	ChangeSpool *spool; /* of a reload */
	List *workers;		/* of BackgroundWorkerHandle */
	MemoryContextCallback on_delete;
} Team;

/* tasks is a list of CopyTask.  The jobs end with the current memory context, or this process. */
extern Team *team_create(Applier *applier, List *tasks, bool replaces, bool may_split);

/* Start that many jobs, or as many as the server has workers for.  False if it has none. */
extern bool team_launch(Team *team, int jobs);

/* Let the jobs read. */
extern void team_give_snapshot(Team *team, const char *name);

/* Do all the work in this process, while the stream stands still. */
extern void team_work_alone(Team *team);

/* Whether every job has ended, or one has failed. */
extern bool team_is_finished(Team *team);

/* End the jobs, and wait until they have gone. */
extern void team_stop(Team *team);

/* Raise a job's error here, if one has failed or was ended from outside. */
extern void team_check(Team *team);

/* What a job is waiting for in this database, or NULL.  Needs a transaction. */
extern const char *team_waiting(const Team *team);

#endif
