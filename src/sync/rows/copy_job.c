/*
 * copy_job.c
 *		A process that copies tables: its transactions, and what it tells the board.
 *
 * A job never moves the replicat's position.  The replicat has committed that before it lets a job
 * commit, and the WAL keeps that order.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "apply/lines/rows.h"
#include "remote/connection.h"
#include "store/catalog.h"
#include "store/copy_state.h"
#include "sync/job/progress.h"
#include "sync/job/snapshot.h"
#include "sync/job/source_defaults.h"
#include "sync/rows/copy.h"
#include "sync/rows/copy_job.h"

#define NAP_MILLISECONDS 10

static int
compare_ids(const void *a, const void *b)
{
	Oid left = ((const LoadTable *) lfirst((const ListCell *) a))->id;
	Oid right = ((const LoadTable *) lfirst((const ListCell *) b))->id;

	return (left > right) - (left < right);
}

void
copy_job_connect(CopyJob *job)
{
	const Replicat *replicat = job->applier->link.replicat;
	MemoryContext caller;
	NameData snapshot;

	if (job->source != NULL)
		return;
	BOARD_DO(job->board, snapshot = job->board->snapshot);
	job->source_context = AllocSetContextCreate(job->context, "source", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(job->source_context);
	job->source = source_connect_beside(replicat, job->board->source_address,
										NameStr(job->board->source_started_at));
	job->reads_blocks = source_catalog_is_current(job->source);
	job->settings = source_defaults_fetch(job->source).for_dump;
	snapshot_import(job->source, NameStr(snapshot));
	connection_set_hook(job->source->connection, copy_job_hook(job));
	job->tables = copy_list_tables(job->source, replicat->extract);
	if (job->tables != NIL)
		qsort(list_head(job->tables), list_length(job->tables), sizeof(ListCell), compare_ids);
	source_execute(job->source, "SET LOCAL row_security = off; SAVEPOINT unlocked");
	MemoryContextSwitchTo(caller);
}

void
copy_job_disconnect(CopyJob *job)
{
	if (job->source_context != NULL)
		MemoryContextDelete(job->source_context);
	job->source_context = NULL;
	job->source = NULL;
}

void
copy_job_turn_to(CopyJob *job, const CopyTask *task)
{
	ListCell wanted = {.ptr_value = &(LoadTable){.id = task->source}};
	const ListCell *found = job->tables
								? bsearch(&wanted, list_head(job->tables), list_length(job->tables),
										  sizeof(ListCell), compare_ids)
								: NULL;
	const LoadTable *table = found ? lfirst(found) : NULL;

	rows_release(job->applier);
	if (table == NULL || rows_target_table(job->applier, table->source) != task->target)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("a table was dropped, or its rules changed, while it was being copied"));
	job->table = table;
	job->applier->link.filling = (Filling){.is_bare = task->created,
										   .skips_indexes = task->defers_indexes,
										   .fills_copies = task->fills_copies,
										   .stays_put = !job->board->replaces};
}

/* Rows carry the replicat's origin, so that subscribers of this database can tell them. */
void
copy_job_begin(CopyJob *job)
{
	MemoryContext caller = CurrentMemoryContext;

	applier_begin(job->applier);
	job->applier->txn.careful = job->board->careful;
	job->applier->link.loading = true;
	if (job->borrows_origin)
		replorigin_session_origin = job->board->origin;
	MemoryContextSwitchTo(caller);
}

static void
end_work(CopyJob *job)
{
	job->applier->link.loading = false;
	job->applier->link.filling = (Filling){0};
	if (job->borrows_origin)
		replorigin_session_origin = InvalidRepOriginId;
}

void
copy_job_commit(CopyJob *job)
{
	rows_release(job->applier);
	rows_end_transaction(job->applier);
	end_work(job);
	catalog_commit();
	applier_reset_transaction(job->applier, false);
}

void
copy_job_roll_back(CopyJob *job)
{
	MemoryContext caller = CurrentMemoryContext;

	HOLD_INTERRUPTS();
	end_work(job);
	AbortOutOfAnyTransaction();
	applier_reset_transaction(job->applier, true);
	RESUME_INTERRUPTS();
	MemoryContextSwitchTo(caller);
}

void
copy_job_count(CopyJob *job, CopyTask *task, int64 rows, int64 bytes, BlockNumber blocks)
{
	TimestampTz now = GetCurrentTimestamp();

	BOARD_DO(job->board, (task->rows += rows, task->bytes += bytes, task->blocks_done += blocks,
						  task->counted_at = now));
}

static void
give_way_to_replicat(void *argument)
{
	CopyJob *job = argument;
	TimestampTz now = GetCurrentTimestamp();
	ArrayType *blockers;

	if (!TimestampDifferenceExceeds(job->looked, now, WAIT_HOOK_MS))
		return;
	job->looked = now;
	blockers = DatumGetArrayTypeP(
		DirectFunctionCall1(pg_blocking_pids, Int32GetDatum(job->board->leader)));
	for (int i = 0; i < ArrayGetNItems(ARR_NDIM(blockers), ARR_DIMS(blockers)); i++)
		if (((const int32 *) ARR_DATA_PTR(blockers))[i] == MyProcPid)
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("the stream needed a table that was being reloaded"));
	pfree(blockers);
}

WaitHook
copy_job_hook(CopyJob *job)
{
	return (WaitHook){job->board->replaces ? give_way_to_replicat : NULL, job};
}

void
copy_job_nap(CopyJob *job)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, NAP_MILLISECONDS,
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	if (job->board->replaces)
		give_way_to_replicat(job);
}

void
copy_job_finish(CopyJob *job, CopyTask *task)
{
	const char *process = job->applier->name;
	CopyTask counted;
	Progress progress;

	copy_job_turn_to(job, task);
	BOARD_DO(job->board, counted = *task);
	progress = copy_progress(&counted);
	progress.bytes_estimated = progress.bytes;
	request_finish(process, &(CopyRequest){.id = task->request, .table = task->source});
	mark_remove(process, MARK_IN_PARTS, task->target);
	if (task->alone || job->board->replaces)
		mark_remove(process, MARK_STALE, task->target);
	progress_write(process, job->table->source->name, "copied", &progress);
}
