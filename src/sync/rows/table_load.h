/*
 * table_load.h
 *		A job's share of the tables of an initial load.
 */
#ifndef DDLGATE_SYNC_ROWS_TABLE_LOAD_H
#define DDLGATE_SYNC_ROWS_TABLE_LOAD_H

#include "sync/rows/copy_job.h"

/* Register ddlgate.load_split_size. */
extern void table_load_init(void);

/* A task to work on; NULL if none is left that could use another job. */
extern CopyTask *table_load_take(CopyJob *job);

/* Do all of it, or as many parts as this job gets. */
extern void table_load(CopyJob *job, CopyTask *task);

#endif
