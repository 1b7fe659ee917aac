/*
 * job.h
 *		One attempt at a load or a reload, and the parts that it is made of.
 */
#ifndef DDLGATE_SYNC_JOB_JOB_H
#define DDLGATE_SYNC_JOB_JOB_H

#include "apply/state/applier.h"
#include "remote/source.h"
#include "wire/answers.h"

typedef struct LoadJob
{
	Applier *applier;
	Source *source; /* in a transaction that has a slot's snapshot */
	MemoryContext context;
	bool reloads; /* chosen tables, in one transaction whatever their number */
	bool takes_rows;

	List *tables;	   /* of LoadTable: those whose rows it copies */
	List *before_rows; /* of Definition */
	List *after_rows;  /* of Definition */
} LoadJob;

/* A job lives in a context of its own, under the current one.  That is left current. */
extern LoadJob *job_create(Applier *applier);

/* ask_source, about the replicat's extract and under the snapshot. */
extern List *job_ask(LoadJob *job, const char *function, const char *arguments);

/* Raise a passing error if DDL on the source has overtaken the snapshot. */
extern void job_verify_snapshot(LoadJob *job);

/* Start and commit a transaction that applies nothing, and go back to the job's context. */
extern void job_begin_reading(LoadJob *job);
extern void job_commit(LoadJob *job);

/* Start one that applies definitions and rows. */
extern void job_begin_applying(LoadJob *job);

/* Between two steps of job_run: commit if the lock table needs it. */
extern void job_make_room(LoadJob *job);

#endif
