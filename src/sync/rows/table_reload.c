/*
 * table_reload.c
 *		The job of a reload.
 *
 * In one transaction it deletes the tables' rows, copies the snapshot's, and applies the changes
 * that the replicat has spooled since.  When it has nearly caught up, the replicat stands still
 * until it has committed.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "apply/rows/row_contents.h"
#include "apply/rows/rows.h"
#include "store/catalog.h"
#include "sync/rows/table_reader.h"
#include "sync/rows/table_reload.h"
#include "sync/rows/target_table.h"

static void
announce(Board *board, ReloadStep step)
{
	BOARD_DO(board, board->step = step);
	SetLatch(board->leader_latch);
}

static List *
list_targets(const Board *board)
{
	List *targets = NIL;

	for (int i = 0; i < board->ntasks; i++)
		if (OidIsValid(board->tasks[i].target))
			targets = list_append_unique_oid(targets, board->tasks[i].target);
	return targets;
}

/* The transaction has no id yet, so a slot that is made in this same server need not wait for it.
 */
static void
lock_and_await_snapshot(CopyJob *job, List *targets)
{
	bool has_snapshot = false;

	catalog_begin();
	foreach_oid (target, targets)
	{
		LockRelationOid(target, ExclusiveLock);
		if (get_rel_relkind(target) == RELKIND_PARTITIONED_TABLE)
			(void) find_all_inheritors(target, ExclusiveLock, NULL);
	}
	announce(job->board, RELOAD_LOCKED);
	for (;;)
	{
		BOARD_DO(job->board, has_snapshot = NameStr(job->board->snapshot)[0] != '\0');
		if (has_snapshot)
			return;
		copy_job_nap(job);
	}
}

static void
copy_table(CopyJob *job, CopyTask *task)
{
	TimestampTz now = GetCurrentTimestamp();
	BlockNumber blocks;

	copy_job_turn_to(job, task);
	blocks = reader_count_blocks(job, task);
	BOARD_DO(job->board, (task->state = TASK_ALONE, task->started_at = now, task->blocks = blocks));
	reader_copy_all(job, task, blocks);
}

static void
apply_frame(CopyJob *job, WireReader frame)
{
	WireMessage message;

	while (wire_get_message(&frame, &message))
	{
		CHECK_FOR_INTERRUPTS();
		if (message.kind == WIRE_TABLE)
			rows_describe_table(job->applier, message.table);
		else
			rows_apply(job->applier, &message.change);
	}
}

static void
catch_up(CopyJob *job, ChangeSpool *spool)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "frame", ALLOCSET_DEFAULT_SIZES);
	Board *board = job->board;
	WaitHook hook = copy_job_hook(job);
	int64 applied = 0;
	int64 spooled;
	bool is_whole;

	job->applier->link.filling = (Filling){0};
	announce(board, RELOAD_COPIED);
	for (;;)
	{
		BOARD_DO(board, (board->applied = applied, spooled = board->spooled,
						 is_whole = board->spool_is_whole));
		if (applied == spooled && is_whole)
			return;
		MemoryContextSwitchTo(context);
		if (applied < spooled)
			apply_frame(job, change_spool_read(spool, &applied));
		else
			copy_job_nap(job);
		hook.call(hook.argument);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(context);
	}
}

void
table_reload(CopyJob *job, ChangeSpool *spool)
{
	Board *board = job->board;
	List *targets = list_targets(board);

	lock_and_await_snapshot(job, targets);
	copy_job_begin(job);
	copy_job_connect(job);

	/* All are emptied before the first copy, because several tables may share one. */
	foreach_oid (target, targets)
	{
		contents_require_deletable(job->applier, target);
		(void) contents_delete(target, copy_job_hook(job));
	}
	for (int i = 0; i < board->ntasks; i++)
		copy_table(job, &board->tasks[i]);
	rows_release(job->applier);
	foreach_oid (target, targets)
		target_analyze(target);
	catch_up(job, spool);
	for (int i = 0; i < board->ntasks; i++)
		copy_job_finish(job, &board->tasks[i]);
	copy_job_commit(job);
	for (int i = 0; i < board->ntasks; i++)
		BOARD_DO(board, board->tasks[i].state = TASK_DONE);
}
