/*
 * job_loop.c
 *		A job's work, from task to task.
 *
 * Some errors only spoil the table in hand, which is copied under a later snapshot: DDL that has
 * overtaken this one, a row that shows that partitions differ, and a row that REPERROR must judge.
 * That takes a subtransaction for each row, which is too slow until one has failed.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lwlock.h"
#include "utils/memutils.h"

#include "store/catalog.h"
#include "sync/rows/job_loop.h"
#include "sync/rows/table_load.h"
#include "sync/rows/table_reload.h"
#include "util/compat.h"
#include "util/subtransaction.h"

static void
set_text(char *field, const char *text)
{
	strlcpy(field, text ? text : "",
			text ? pg_mbcliplen(text, (int) strlen(text), BOARD_TEXT_SIZE - 1) + 1 : 1);
}

static void
post_error(Board *board, const ErrorData *error, const HistoryEntry *failure)
{
	JobError *posted = palloc(sizeof(JobError));

	posted->sqlstate = error->sqlerrcode;
	set_text(posted->message, error->message);
	set_text(posted->detail, error->detail);
	set_text(posted->hint, error->hint);
	set_text(posted->context, error->context);
	set_text(posted->table, failure ? failure->objname : NULL);
	set_text(posted->change, failure ? failure->statement : NULL);
	BOARD_DO(board, board->error = board->error.sqlstate ? board->error : *posted);
}

/* task is NULL for all of them. */
static void
spoil(Board *board, CopyTask *task, const char *reason)
{
	char text[BOARD_TEXT_SIZE];

	set_text(text, reason);
	for (int i = 0; i < board->ntasks; i++)
		if (task == NULL || task == &board->tasks[i])
			BOARD_DO(board, board->tasks[i].state = TASK_SPOILED);
	BOARD_DO(board, memcpy(board->spoiled_by, text, sizeof(text)));
}

/* False if the job cannot go on. */
static bool
recover(CopyJob *job, CopyTask *task, const ErrorData *error)
{
	Board *board = job->board;
	Oid misplaced_under = job->applier->link.filling.misplaced_under;
	bool wants_care = job->applier->link.failure != NULL && !board->careful &&
					  job->applier->rules->options.tolerates_row_errors;
	const HistoryEntry *failure = job->applier->link.failure;

	job->applier->link.failure = NULL;
	copy_job_roll_back(job);
	copy_job_disconnect(job);
	if (task != NULL && OidIsValid(misplaced_under))
		BOARD_DO(board, task->misplaced_under = misplaced_under);
	else if (wants_care)
		BOARD_DO(board, board->wants_care = true);
	else if (error->sqlerrcode != ERRCODE_T_R_SERIALIZATION_FAILURE)
	{
		post_error(board, error, failure);
		return false;
	}
	spoil(board, task, error->message);
	return true;
}

static bool
try_task(CopyJob *job, CopyTask *task, ChangeSpool *spool)
{
	MemoryContext context = AllocSetContextCreate(job->context, "task", ALLOCSET_DEFAULT_SIZES);
	ErrorData *volatile error = NULL;
	bool goes_on;

	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		if (task != NULL)
			table_load(job, task);
		else
			table_reload(job, spool);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		LWLockReleaseAll();
		pgstat_report_wait_end();
	}
	PG_END_TRY();
	goes_on = error == NULL || recover(job, task, error);
	MemoryContextSwitchTo(job->context);
	MemoryContextDelete(context);
	pgstat_report_stat(false);
	return goes_on;
}

static void
work(CopyJob *job, ChangeSpool *spool)
{
	MemoryContext caller = CurrentMemoryContext;
	CopyTask *task;

	job->context = AllocSetContextCreate(caller, "ddlgate copy job", ALLOCSET_DEFAULT_SIZES);
	if (job->board->replaces)
		(void) try_task(job, NULL, spool);
	else
		while ((task = table_load_take(job)) != NULL && try_task(job, task, NULL))
			continue;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(job->context);
	SetLatch(job->board->leader_latch);
}

void
job_loop(Applier *applier, Board *board, ChangeSpool *spool)
{
	work(&(CopyJob){.applier = applier, .board = board}, spool);
}

static Applier *
create_applier(const Board *board)
{
	Replicat *replicat = replicat_read(NameStr(board->replicat));
	Source *source = palloc(sizeof(Source));
	Applier *applier;

	/* All that applying rows needs to know of it */
	*source = (Source){.database = NameStr(board->source_database),
					   .database_identity = NameStr(board->source_identity),
					   .encoding = board->source_encoding};
	if (replicat == NULL)
		ereport(FATAL, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("ddlgate replicat \"%s\" has been dropped", NameStr(board->replicat)));
	applier = applier_create(replicat);
	applier_reset_link(applier, CurrentMemoryContext);
	applier->link.replicat = replicat;
	applier->link.source = source;
	applier_set_path(applier, NIL);
	return applier;
}

void
job_loop_in_worker(dsm_segment *segment)
{
	Board *board = dsm_segment_address(segment);
	CopyJob job = {.board = board};

	MemoryContextSwitchTo(TopMemoryContext);
	catalog_begin();
	job.applier = create_applier(board);
	job.borrows_origin = !compat_origin_session_share(board->origin, board->leader);
	catalog_commit();
	if (!job.borrows_origin)
		replorigin_session_origin = board->origin;
	work(&job, board->replaces ? change_spool_open(segment, false) : NULL);
}
