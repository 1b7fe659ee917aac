/*
 * table_load.c
 *		A job's share of the tables of an initial load.
 *
 * A table's rows, its indexes and the end of its request are one transaction.  A large table is
 * split instead: each job that has nothing else to do takes stretches of its blocks, and commits
 * them.  The last to commit builds the indexes and ends the request.  Until then a mark tells the
 * replicat to empty the table if the copy is interrupted.
 */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/timestamp.h"

#include "apply/lines/rows.h"
#include "store/copy_state.h"
#include "sync/rows/table_load.h"
#include "sync/rows/table_reader.h"
#include "sync/rows/target_table.h"

#define DEFAULT_SPLIT_BLOCKS (32 * 1024 * 1024 / BLCKSZ)
#define PARTS_IN_SPLIT_SIZE 4

static int split_blocks;

void
table_load_init(void)
{
	DefineCustomIntVariable("ddlgate.load_split_size",
							"The size above which a load splits a table among its jobs.", NULL,
							&split_blocks, DEFAULT_SPLIT_BLOCKS, PARTS_IN_SPLIT_SIZE, PG_INT32_MAX,
							PGC_SIGHUP, GUC_UNIT_BLOCKS, NULL, NULL, NULL);
}

static bool
has_parts_left(const CopyTask *task)
{
	return task->state == TASK_IN_PARTS && task->next_block < task->blocks;
}

/* Sets *may_split if a task is worth waiting for. */
static CopyTask *
join_any(Board *board, bool *may_split)
{
	for (CopyTask *task = board->tasks; task < board->tasks + board->ntasks; task++)
	{
		bool joined;

		BOARD_DO(board, (joined = has_parts_left(task), task->jobs += joined,
						 *may_split |= task->state == TASK_SIZING));
		if (joined)
			return task;
	}
	return NULL;
}

CopyTask *
table_load_take(CopyJob *job)
{
	Board *board = job->board;
	TimestampTz now = GetCurrentTimestamp();
	CopyTask *task = NULL;
	bool may_split = true;

	SpinLockAcquire(&board->lock);
	if (board->next_task < board->ntasks)
	{
		task = &board->tasks[board->next_task++];
		task->state = TASK_SIZING;
		task->started_at = now;
		task->jobs = 1;
	}
	SpinLockRelease(&board->lock);
	while (task == NULL && may_split)
	{
		may_split = false;
		task = join_any(board, &may_split);
		if (task == NULL && may_split)
			copy_job_nap(job);
	}
	return task;
}

/* While other tables keep the jobs busy, parallel workers would only add the cost of merging. */
static List *
index_settings(CopyJob *job)
{
	static const Setting serial = {"max_parallel_maintenance_workers", "0"};
	bool is_last;

	BOARD_DO(job->board, is_last = job->board->tasks_done == job->board->ntasks - 1);
	return is_last ? job->settings
				   : lappend(list_copy(job->settings), unconstify(Setting *, &serial));
}

static void
finish(CopyJob *job, CopyTask *task)
{
	rows_release(job->applier);
	rows_end_transaction(job->applier);
	if (task->defers_indexes)
		target_rebuild_indexes(task->target, index_settings(job));
	if (task->alone)
		target_analyze(task->target);
	copy_job_finish(job, task);
	copy_job_commit(job);
	BOARD_DO(job->board, (task->state = TASK_DONE, job->board->tasks_done++));
}

/* False if no part is left, or another job has spoiled the task. */
static bool
take_part(Board *board, CopyTask *task, BlockNumber *first, BlockNumber *end)
{
	bool taken;

	SpinLockAcquire(&board->lock);
	if ((taken = has_parts_left(task)))
	{
		*first = task->next_block;
		*end = task->next_block +=
			Min((BlockNumber) split_blocks / PARTS_IN_SPLIT_SIZE, task->blocks - *first);
	}
	SpinLockRelease(&board->lock);
	return taken;
}

static void
load_parts(CopyJob *job, CopyTask *task)
{
	BlockNumber first;
	BlockNumber end;
	bool is_last;

	while (take_part(job->board, task, &first, &end))
		reader_copy_blocks(job, task, first, end);
	copy_job_commit(job);
	BOARD_DO(job->board, is_last = --task->jobs == 0 && task->state == TASK_IN_PARTS);
	if (!is_last)
		return;
	copy_job_begin(job);
	finish(job, task);
}

static void
begin(CopyJob *job, const CopyTask *task)
{
	copy_job_begin(job);
	copy_job_connect(job);
	copy_job_turn_to(job, task);
}

static void
split(CopyJob *job, CopyTask *task)
{
	target_suspend_indexes(task->target);
	mark_add(job->applier->name, MARK_IN_PARTS, task->target);
	copy_job_commit(job);
	BOARD_DO(job->board, task->state = TASK_IN_PARTS);
	begin(job, task);
}

void
table_load(CopyJob *job, CopyTask *task)
{
	BlockNumber blocks;
	bool is_first;

	BOARD_DO(job->board, is_first = task->state == TASK_SIZING);
	begin(job, task);
	if (!is_first)
	{
		load_parts(job, task);
		return;
	}
	blocks = reader_count_blocks(job, task);
	BOARD_DO(job->board, task->blocks = blocks);
	if (job->board->may_split && task->defers_indexes && blocks != InvalidBlockNumber &&
		blocks > (BlockNumber) split_blocks)
	{
		split(job, task);
		load_parts(job, task);
		return;
	}
	BOARD_DO(job->board, task->state = TASK_ALONE);
	reader_copy_all(job, task, blocks);
	finish(job, task);
}
