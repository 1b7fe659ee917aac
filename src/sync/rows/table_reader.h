/*
 * table_reader.h
 *		Bringing a source table's rows to its target, in the job's open transaction.
 */
#ifndef DDLGATE_SYNC_ROWS_TABLE_READER_H
#define DDLGATE_SYNC_ROWS_TABLE_READER_H

#include "sync/rows/copy_job.h"

/* The table's size; InvalidBlockNumber if it can only be read whole. */
extern BlockNumber reader_count_blocks(CopyJob *job, const CopyTask *task);

/* The rows of blocks from first up to end. */
extern void reader_copy_blocks(CopyJob *job, CopyTask *task, BlockNumber first, BlockNumber end);

/* All rows.  blocks is what reader_count_blocks returned. */
extern void reader_copy_all(CopyJob *job, CopyTask *task, BlockNumber blocks);

#endif
