/*
 * table_reload.c
 *		The job of a reload.
 *
 * In one transaction it deletes the tables' rows, copies the snapshot's, and applies the changes
 * that the replicat has spooled since.  When it has nearly caught up, the replicat stands still
 * until it has committed.
 *
 * A repair is the same, but changes only the rows that differ from the snapshot's.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "apply/lines/rows.h"
#include "apply/rows/row_contents.h"
#include "compare/row_mend.h"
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

/* All are emptied before the first copy, because several tables may share one. */
static void
replace_tables(CopyJob *job, List *tasks, List *targets)
{
	foreach_oid (target, targets)
	{
		contents_require_deletable(job->applier, target);
		(void) contents_delete(target, copy_job_hook(job));
	}
	foreach_ptr (CopyTask, task, tasks)
		copy_table(job, task);
	rows_release(job->applier);
	foreach_oid (target, targets)
		target_analyze(target);
}

static CopyTask *
task_for(List *tasks, Oid source)
{
	foreach_ptr (CopyTask, task, tasks)
		if (task->source == source)
			return task;
	return NULL;
}

/* An empty table is quicker to copy, and one that cannot be hashed must be. */
static void
mend_group(CopyJob *job, Comparison *comparison, TableGroup *group, List *all)
{
	TimestampTz now = GetCurrentTimestamp();
	List *tasks = NIL;

	foreach_oid (source, group_sources(group))
	{
		CopyTask *task = task_for(all, source);

		copy_job_turn_to(job, task);
		BOARD_DO(job->board, (task->state = TASK_ALONE, task->started_at = now));
		tasks = lappend(tasks, task);
	}
	if (!OidIsValid(group->target))
		replace_tables(job, tasks, NIL);
	else if (!contents_exist(group->target) || !group_try_prepare(comparison, group))
		replace_tables(job, tasks, list_make1_oid(group->target));
	else
		copy_job_count(job, linitial(tasks), rows_mend(comparison, group), 0, 0);
}

static void
mend_tables(CopyJob *job, List *tasks)
{
	Comparison *comparison = comparison_create(job->applier, job->source, copy_job_hook(job));
	List *tables = NIL;

	foreach_ptr (LoadTable, table, comparison_tables(comparison, false))
		if (task_for(tasks, table->id) != NULL)
			tables = lappend(tables, table);
	if (list_length(tables) != list_length(tasks))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("a table's rules changed while it was being repaired"));
	foreach_ptr (TableGroup, group, groups_form(comparison, tables))
		mend_group(job, comparison, group, tasks);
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
	List *tasks = NIL;

	lock_and_await_snapshot(job, targets);
	copy_job_begin(job);
	copy_job_connect(job);

	for (int i = 0; i < board->ntasks; i++)
		tasks = lappend(tasks, &board->tasks[i]);
	if (board->mends)
		mend_tables(job, tasks);
	else
		replace_tables(job, tasks, targets);
	catch_up(job, spool);
	for (int i = 0; i < board->ntasks; i++)
		copy_job_finish(job, &board->tasks[i]);
	copy_job_commit(job);
	for (int i = 0; i < board->ntasks; i++)
		BOARD_DO(board, board->tasks[i].state = TASK_DONE);
}
