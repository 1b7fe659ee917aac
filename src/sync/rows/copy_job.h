/*
 * copy_job.h
 *		A process that copies tables: its transactions, and what it tells the board.
 */
#ifndef DDLGATE_SYNC_ROWS_COPY_JOB_H
#define DDLGATE_SYNC_ROWS_COPY_JOB_H

#include "apply/state/applier.h"
#include "sync/rows/board.h"
#include "util/wait_hook.h"
#include "wire/answers.h"

typedef struct CopyJob
{
	Applier *applier;
	Board *board;
	bool borrows_origin; /* the server does not let it share the replicat's */
	MemoryContext context;

	/* While it is connected */
	Source *source; /* in a transaction that has the snapshot */
	MemoryContext source_context;
	bool reads_blocks;		/* the source has source_read() */
	List *tables;			/* of LoadTable, in order of id */
	const LoadTable *table; /* the one in hand */
	List *settings;			/* of Setting, for index builds */
	TimestampTz looked;		/* when it last checked that it is not in the replicat's way */
} CopyJob;

/* Connect under the board's snapshot, unless it is.  Needs a transaction. */
extern void copy_job_connect(CopyJob *job);
extern void copy_job_disconnect(CopyJob *job);

/* Take up a task's table, in a transaction. */
extern void copy_job_turn_to(CopyJob *job, const CopyTask *task);

/* These stay in the current memory context.  The first takes over an open transaction. */
extern void copy_job_begin(CopyJob *job);
extern void copy_job_commit(CopyJob *job);
extern void copy_job_roll_back(CopyJob *job);

/* Add to a task's counts. */
extern void copy_job_count(CopyJob *job, CopyTask *task, int64 rows, int64 bytes,
						   BlockNumber blocks);

/* A hook that raises ERRCODE_T_R_SERIALIZATION_FAILURE if the replicat waits for the job's locks.
 */
extern WaitHook copy_job_hook(CopyJob *job);

/* Sleep for a moment. */
extern void copy_job_nap(CopyJob *job);

/* In the transaction that brings a task's last rows. */
extern void copy_job_finish(CopyJob *job, CopyTask *task);

#endif
