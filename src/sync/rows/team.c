/*
 * team.c
 *		The jobs that copy tables under one snapshot, as the replicat sees them.
 *
 * No job outlives the replicat's attempt, so whoever has stopped a replicat has stopped its jobs.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "utils/builtins.h"

#include "store/catalog.h"
#include "sync/rows/job_loop.h"
#include "sync/rows/team.h"

void
team_stop(Team *team)
{
	foreach_ptr (BackgroundWorkerHandle, worker, team->workers)
		TerminateBackgroundWorker(worker);
	HOLD_INTERRUPTS();
	foreach_ptr (BackgroundWorkerHandle, worker, team->workers)
		(void) WaitForBackgroundWorkerShutdown(worker);
	RESUME_INTERRUPTS();
	team->workers = NIL;
}

static void
stop_at_detach(dsm_segment *segment, Datum team)
{
	team_stop((Team *) DatumGetPointer(team));
}

static void
detach(void *team)
{
	dsm_detach(((Team *) team)->segment);
}

static void
fill_board(Board *board, const Applier *applier, List *tasks)
{
	const Source *source = applier->link.source;

	*board = (Board){.database = MyDatabaseId,
					 .source_encoding = source->encoding,
					 .leader = MyProcPid,
					 .leader_latch = MyLatch,
					 .origin = applier->origin,
					 .careful = applier->careful_load};
	namestrcpy(&board->replicat, applier->name);
	strlcpy(board->source_address, source_address(source), sizeof(board->source_address));
	namestrcpy(&board->source_started_at, source->started_at);
	namestrcpy(&board->source_database, source->database);
	namestrcpy(&board->source_identity, source->database_identity);
	SpinLockInit(&board->lock);
	foreach_ptr (const CopyTask, task, tasks)
		board->tasks[board->ntasks++] = *task;
}

Team *
team_create(Applier *applier, List *tasks, bool replaces, bool may_split)
{
	Team *team = palloc0(sizeof(Team));

	team->applier = applier;
	team->segment = dsm_create(sizeof(Board) + list_length(tasks) * sizeof(CopyTask), 0);
	dsm_pin_mapping(team->segment);
	team->on_delete = (MemoryContextCallback){.func = detach, .arg = team};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &team->on_delete);
	team->board = dsm_segment_address(team->segment);
	fill_board(team->board, applier, tasks);
	team->board->replaces = replaces;
	team->board->may_split = may_split;
	if (replaces)
		team->spool = change_spool_open(team->segment, true);
	on_dsm_detach(team->segment, stop_at_detach, PointerGetDatum(team));
	return team;
}

bool
team_launch(Team *team, int jobs)
{
	BackgroundWorker worker = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "ddlgate",
		.bgw_function_name = "ddlgate_copy_job_main",
		.bgw_type = "ddlgate copy job",
		.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(team->segment)),
		.bgw_notify_pid = MyProcPid,
	};
	BackgroundWorkerHandle *handle;

	snprintf(worker.bgw_name, BGW_MAXLEN, "ddlgate copy job %s", team->applier->name);
	while (list_length(team->workers) < jobs && RegisterDynamicBackgroundWorker(&worker, &handle))
		team->workers = lappend(team->workers, handle);
	return team->workers != NIL;
}

void
team_give_snapshot(Team *team, const char *name)
{
	BOARD_DO(team->board, namestrcpy(&team->board->snapshot, name));
}

void
team_work_alone(Team *team)
{
	team->board->spool_is_whole = true;
	job_loop(team->applier, team->board, team->spool);
}

bool
team_is_finished(Team *team)
{
	bool failed;
	pid_t pid;

	BOARD_DO(team->board, failed = team->board->error.sqlstate != 0);
	foreach_ptr (BackgroundWorkerHandle, worker, failed ? NIL : team->workers)
		if (GetBackgroundWorkerPid(worker, &pid) != BGWH_STOPPED)
			return false;
	return true;
}

static char *
text_or_null(const char *text)
{
	return text[0] ? pstrdup(text) : NULL;
}

static void
raise_error(Team *team, const JobError *posted)
{
	if (posted->table[0])
		applier_note_failure(team->applier,
							 &(HistoryEntry){.optype = "INSERT",
											 .objtype = "TABLE",
											 .objname = posted->table,
											 .scope = scope_name(SCOPE_MAPPED),
											 .statement = posted->change},
							 0);
	ThrowErrorData(&(ErrorData){.elevel = ERROR,
								.sqlerrcode = posted->sqlstate,
								.message = pstrdup(posted->message),
								.detail = text_or_null(posted->detail),
								.hint = text_or_null(posted->hint),
								.context = text_or_null(posted->context)});
}

void
team_check(Team *team)
{
	const Board *board = team->board;

	Assert(team->workers == NIL);
	if (board->error.sqlstate != 0)
		raise_error(team, &board->error);
	for (int i = 0; i < board->ntasks; i++)
		if (board->tasks[i].state != TASK_DONE && board->tasks[i].state != TASK_SPOILED)
			ereport(ERROR, errcode(ERRCODE_ADMIN_SHUTDOWN),
					errmsg("a copy job ended before it had done its work"),
					errhint("If nobody ended it, the server's log says why."));
}

const char *
team_waiting(const Team *team)
{
	const char *jobs = "0";
	pid_t pid;

	foreach_ptr (BackgroundWorkerHandle, worker, team->workers)
		if (GetBackgroundWorkerPid(worker, &pid) == BGWH_STARTED)
			jobs = psprintf("%s,%d", jobs, (int) pid);
	return single_value(catalog_query(
		"SELECT concat('waiting for a lock', ' on ' || relation::regclass, ' held by ',"
		" (SELECT string_agg(CASE blocker WHEN 0 THEN 'a prepared transaction'"
		"  ELSE 'process ' || blocker END, ', ') FROM unnest(pg_blocking_pids(pid)) blocker))"
		" FROM pg_locks WHERE NOT granted AND waitstart < clock_timestamp() - interval '1 s'"
		" AND pid = ANY (string_to_array($1, ',')::integer[])",
		1, &jobs));
}
