/*
 * progress.h
 *		The rows behind the view load_progress.
 */
#ifndef DDLGATE_SYNC_JOB_PROGRESS_H
#define DDLGATE_SYNC_JOB_PROGRESS_H

#include "sync/job/job.h"

/* List the job's tables as waiting.  To be committed before it runs. */
extern void progress_start(const LoadJob *job);

/* state is "copying" or "copied". */
extern void progress_update(const LoadJob *job, const LoadTable *table, const char *state,
							int64 rows);

/* In the transaction that completes the job. */
extern void progress_finish(const LoadJob *job);

#endif
