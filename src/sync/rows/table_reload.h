/*
 * table_reload.h
 *		The job of a reload.
 */
#ifndef DDLGATE_SYNC_ROWS_TABLE_RELOAD_H
#define DDLGATE_SYNC_ROWS_TABLE_RELOAD_H

#include "sync/rows/change_spool.h"
#include "sync/rows/copy_job.h"

/* Replace the rows of all the board's tables. */
extern void table_reload(CopyJob *job, ChangeSpool *spool);

#endif
