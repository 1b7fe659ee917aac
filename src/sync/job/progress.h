/*
 * progress.h
 *		The rows behind the view load_progress.
 */
#ifndef DDLGATE_SYNC_JOB_PROGRESS_H
#define DDLGATE_SYNC_JOB_PROGRESS_H

#include "sync/job/job.h"

/* List the job's tables as waiting.  To be committed before it runs. */
extern void progress_start(const LoadJob *job);

extern void progress_copying(const LoadJob *job, const LoadTable *table, int64 rows);
extern void progress_copied(const LoadJob *job, const LoadTable *table, int64 rows);

/* In the transaction that completes the job. */
extern void progress_finish(const LoadJob *job);

#endif
