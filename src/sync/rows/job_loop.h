/*
 * job_loop.h
 *		A job's work, from task to task.
 */
#ifndef DDLGATE_SYNC_ROWS_JOB_LOOP_H
#define DDLGATE_SYNC_ROWS_JOB_LOOP_H

#include "sync/rows/change_spool.h"
#include "sync/rows/copy_job.h"

/* Work until the board has nothing left.  An error is left on the board.  A load has no spool. */
extern void job_loop(Applier *applier, Board *board, ChangeSpool *spool);

/* The same in a background worker, which is connected to the board's database. */
extern void job_loop_in_worker(dsm_segment *segment);

#endif
