/*
 * idle_progress.h
 *		When to save progress over a stream that brings nothing.
 */
#ifndef DDLGATE_WORKER_IDLE_PROGRESS_H
#define DDLGATE_WORKER_IDLE_PROGRESS_H

#include "apply/state/applier.h"

/* What the source was like when last asked.  It starts as zeros. */
typedef struct IdleProgress
{
	TimestampTz asked_at;
	XLogRecPtr passed;
	uint64 snapshot_hash;
	bool is_awaited; /* its commits wait for this replicat, as for a synchronous standby */
} IdleProgress;

/* Save it if that is due.  Returns in how many milliseconds to call again. */
extern long idle_progress_save(IdleProgress *idle, Applier *applier, Source *source);

#endif
