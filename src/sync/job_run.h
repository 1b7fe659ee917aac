/*
 * job_run.h
 *		The order of a load or a reload.
 */
#ifndef DDLGATE_SYNC_JOB_RUN_H
#define DDLGATE_SYNC_JOB_RUN_H

#include "sync/job/job.h"

/* Define and fill, in a transaction that is left open. */
extern void job_run(LoadJob *job);

#endif
