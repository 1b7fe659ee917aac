/*
 * job.h
 *		One attempt at getting definitions from the source and applying them.
 */
#ifndef DDLGATE_SYNC_JOB_JOB_H
#define DDLGATE_SYNC_JOB_JOB_H

#include "apply/state/applier.h"
#include "remote/source.h"
#include "sync/job/snapshot.h"
#include "sync/job/watch.h"
#include "wire/answers.h"

typedef struct LoadJob
{
	Applier *applier;
	Source *source;		  /* in a transaction that has the snapshot */
	const char *snapshot; /* its name, for pg_dump */
	Watch *watch;
	MemoryContext context;
	bool reloads;  /* the definitions are those of chosen tables */
	bool in_parts; /* it may commit whenever the lock table needs it */

	List *definitions; /* of Definition */
	List *views;	   /* OIDs of materialized views to refresh, whatever their state */
	bool fills_views;  /* and those that the initial load has left unpopulated */
	bool took_rows;	   /* and those over the tables that it has filled */
} LoadJob;

/* A job lives in a context of its own, under the current one.  That is left current. */
extern LoadJob *job_create(Applier *applier, const SourceSnapshot *snapshot, Watch *watch);

/* ask_source, about the replicat's extract and under the snapshot. */
extern List *job_ask(LoadJob *job, const char *function, const char *arguments);

/* Raise a passing error if DDL on the source may show in the definitions that were fetched. */
extern void job_verify_snapshot(LoadJob *job);

/* Likewise if it has changed any object at all that the snapshot sees. */
extern void job_verify_unchanged(LoadJob *job);

/* Start and commit a transaction that applies nothing, and go back to the job's context. */
extern void job_begin_reading(LoadJob *job);
extern void job_commit(LoadJob *job);

/* Start one that applies definitions. */
extern void job_begin_applying(LoadJob *job);

/* Between two definitions: commit if the lock table needs it. */
extern void job_make_room(LoadJob *job);

#endif
