/*
 * replicat.c
 *		A replicat's loop: connect, load, stream, retry.
 *
 * Every fault ends the attempt in the same way: the local transaction is rolled back and the
 * connection dropped, so that the next attempt starts from the origin with nothing carried over.
 * What comes next is one of three things:
 *
 * - after a passing fault, the same again, a little later each time;
 * - after an apply error that cannot yet be blamed on one transaction or row, a replay with more
 *   replay;
 * - else an abend.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "apply/txn/position.h"
#include "remote/connection.h"
#include "shmem/live.h"
#include "worker/abend.h"
#include "worker/follow.h"
#include "worker/replicat.h"

#define FIRST_DELAY_MILLISECONDS 100
#define LONGEST_DELAY_MILLISECONDS 15000

/* Rows that fail tend to come in runs, and each replay costs a new connection. */
#define STAY_CAREFUL_MILLISECONDS 3000

typedef struct Worker
{
	const char *name;
	MemoryContext context;
	MemoryContext attempt_context;
	Applier *applier;
	const char *identity; /* of this database */
	Stream stream;
	int walsender; /* the process that last streamed to this worker */
	long delay;
} Worker;

typedef enum NextStep
{
	STEP_RECONNECT,
	STEP_BACK_OFF,
	STEP_STOP
} NextStep;

static bool synchronous_commits;

void
replicat_init(void)
{
	DefineCustomIntVariable("ddlgate.sequence_poll_interval",
							"How often a replicat reads the values of its source's sequences.",
							NULL, &sequence_poll_interval, 5000, 100, PG_INT32_MAX, PGC_SIGHUP,
							GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomBoolVariable(
		"ddlgate.synchronous_commit", "Makes a replicat's commits obey synchronous_commit.",
		"They then wait for the target's synchronous standbys. Read when a replicat starts.",
		&synchronous_commits, false, PGC_SIGHUP, 0, NULL, NULL, NULL);
}

static void
begin_in(MemoryContext context)
{
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	MemoryContextSwitchTo(context);
}

static void
commit(const Worker *worker)
{
	CommitTransactionCommand();
	MemoryContextSwitchTo(worker->attempt_context);
}

static Replicat *
read_replicat(const char *name)
{
	Replicat *replicat = replicat_read(name);

	if (replicat == NULL)
		ereport(FATAL, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("ddlgate replicat \"%s\" has been dropped", name));
	return replicat;
}

static void
start_up(Worker *worker)
{
	if (!synchronous_commits)
		SetConfigOption("synchronous_commit", "off", PGC_USERSET, PGC_S_OVERRIDE);
	begin_in(worker->context);
	worker->applier = applier_create(read_replicat(worker->name));
	worker->stream.dispatcher.applier = worker->applier;
	applier_report_start(worker->applier);
	commit(worker);
}

/* Messages signed with another key would be taken for forgeries, and their DDL lost. */
static void
check_key(const Replicat *replicat, const Source *source)
{
	if (replicat->source_key && strcmp(replicat->source_key, source->key_fingerprint) != 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the source's key has changed since the replicat was added"),
			errdetail("DDL that was captured under the old key can no longer be verified."),
			errhint("Check that the connection string leads to the right server. Restore its key "
					"file and restart it, or drop the replicat and add it again."));
}

/* The two would take each other's work for their own, and drop it. */
static void
check_identity(const Worker *worker, const Source *source)
{
	if (strcmp(source->database_identity, worker->identity) == 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the source is a physical copy of this database"),
				errhint("Check the connection string, or drop the replicat and add it again."));
}

static Source *
connect_to_source(Worker *worker)
{
	Applier *applier = worker->applier;
	Source *source;

	begin_in(worker->attempt_context);
	applier->replicat = read_replicat(worker->name);
	worker->identity = database_identity();
	origin_acquire(applier->replicat);
	source = source_connect(applier->replicat->conninfo, worker->name, applier->replicat->extract);
	check_key(applier->replicat, source);
	check_identity(worker, source);
	commit(worker);
	applier->source_identity = source->database_identity;
	applier->encoding = source->encoding;
	applier->server_version = source->server_version;
	applier->same_server = source->same_server;
	memcpy(applier->transport_key, source->transport_key, KEY_TRANSPORT_LENGTH);
	applier_refresh_rules(applier);
	applier_set_path(applier, NIL);
	return source;
}

static void
load(Worker *worker, Source *source)
{
	live_set_state(LIVE_LOADING, NULL);
	origin_engage();
	worker->applier->loading = true;
	load_initial(worker->applier, source);
	worker->applier->loading = false;
	origin_withdraw();
	source_disconnect(source);
	MemoryContextSwitchTo(worker->attempt_context);
}

/* A walsender that has not noticed the end of its connection would keep the slot a while yet. */
static void
dismiss_walsender(Worker *worker, Source *source)
{
	if (worker->walsender != 0)
		source_query(source,
					 psprintf("SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity"
							  " JOIN pg_replication_slots ON pid = active_pid"
							  " WHERE pid = %d AND usename = current_user AND slot_name = %s",
							  worker->walsender,
							  quote_literal_cstr(worker->applier->replicat->slot_name)));
}

/* The source would start from its slot's position without a word if that were the later. */
static void
check_position(Worker *worker, Source *source)
{
	const Replicat *replicat = worker->applier->replicat;
	XLogRecPtr slot = source_slot_position(source, replicat->slot_name);
	XLogRecPtr applied = origin_position();
	bool exact;

	begin_in(worker->attempt_context);
	exact = origin_is_exact(replicat);
	commit(worker);
	if (exact && slot > applied)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replication slot \"%s\" is at %X/%X, past the replicat's position %X/%X",
					   replicat->slot_name, LSN_FORMAT_ARGS(slot), LSN_FORMAT_ARGS(applied)),
				errdetail("It was made anew, advanced, or read by someone else."),
				errhint("Drop the replicat and add it again, with an initial load."));
	worker->stream.dispatcher.source_end = source_sync_point(source);
	if (applied > worker->stream.dispatcher.source_end)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the source's WAL ends before the replicat's position %X/%X",
					   LSN_FORMAT_ARGS(applied)),
				errdetail("The source has gone back in time, as after a restore."),
				errhint("Drop the replicat and add it again, with an initial load."));
	origin_pass(slot);
	origin_engage();
	live_set_progress(origin_position(), worker->stream.dispatcher.source_end, 0);
}

static void
attempt(Worker *worker)
{
	Stream *stream = &worker->stream;
	Source *source;

	if (worker->applier == NULL)
		start_up(worker);
	source = connect_to_source(worker);
	if (worker->applier->replicat->pending_load != LOAD_NONE)
	{
		load(worker, source);
		source = connect_to_source(worker);
	}
	dismiss_walsender(worker, source);
	check_position(worker, source);
	tasks_init(&stream->tasks, worker->applier, source);
	receiver_open(&stream->receiver, source, worker->applier->replicat, worker->identity);
	worker->walsender = PQbackendPID(connection_libpq(source->connection));
	live_set_state(LIVE_RUNNING, NULL);
	stream_follow(stream);
}

/* The error, if there was one, lives in the attempt's context. */
static ErrorData *
attempt_until_error(Worker *worker)
{
	ErrorData *volatile error = NULL;

	MemoryContextSwitchTo(worker->attempt_context);
	PG_TRY();
	{
		attempt(worker);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(worker->attempt_context);
		error = CopyErrorData();
		FlushErrorState();
		LWLockReleaseAll();
		pgstat_report_wait_end();
	}
	PG_END_TRY();
	return error;
}

static Fault
examine(const Worker *worker, ErrorData *error)
{
	Fault fault = {.error = error};

	fault.noted = applier_failure(&fault.place.statement);
	if (worker->stream.dispatcher.members > 0)
	{
		fault.place.commit_lsn = worker->applier->place.commit_lsn;
		fault.xid = worker->applier->xid;
	}
	return fault;
}

static void
clean_up(Worker *worker)
{
	HOLD_INTERRUPTS();
	debug_query_string = NULL;
	dispatch_roll_back(&worker->stream.dispatcher);
	reload_reset();
	receiver_close(&worker->stream.receiver);
	if (worker->applier)
		worker->applier->loading = false;
	MemoryContextSwitchTo(worker->attempt_context);
	RESUME_INTERRUPTS();
}

/* A lock timeout is for DDLERROR to judge where it hit a statement, and passes anywhere else. */
static bool
is_passing(const Fault *fault)
{
	return error_is_passing(fault->error->sqlerrcode) ||
		   (fault->error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE && fault->place.statement == 0);
}

/* False if the error was already that of one transaction, applied with all due care. */
static bool
prepare_replay(Worker *worker, const Fault *fault, bool shared)
{
	Replay *replay = &worker->stream.replay;
	bool needs_care =
		!XLogRecPtrIsInvalid(fault->place.commit_lsn) && fault->place.statement == 0 &&
		worker->applier->rules->options.tolerates_row_errors && !worker->applier->careful;

	replay->alone_through = fault->place.commit_lsn;
	if (needs_care)
	{
		replay->careful_through = fault->place.commit_lsn;
		replay->careful_until =
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), STAY_CAREFUL_MILLISECONDS);
	}
	return shared || needs_care;
}

static void
prepare_retry(Worker *worker, const Fault *fault, bool got_further)
{
	const char *description = fault_describe(fault);

	worker->delay = got_further || worker->delay == 0
						? FIRST_DELAY_MILLISECONDS
						: Min(2 * worker->delay, LONGEST_DELAY_MILLISECONDS);
	if (!XLogRecPtrIsInvalid(fault->place.commit_lsn))
	{
		worker->stream.replay.hold = fault->place.commit_lsn;
		worker->stream.replay.alone_through = fault->place.commit_lsn;
	}
	live_set_state(LIVE_RETRYING, description);
	ereport(LOG, errmsg("ddlgate replicat \"%s\" will try again in %ld ms: %s", worker->name,
						worker->delay, description));
}

/* Someone who calls wait_for_sync expects the fault to be over, so that cuts the delay short. */
static void
back_off(long delay)
{
	TimestampTz end = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), delay);
	uint64 ticket = live_sync_ticket();

	pgstat_report_activity(STATE_IDLE, NULL);
	while (delay > 0 && live_sync_ticket() == ticket)
	{
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, delay,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		QueryCancelPending = false;
		worker_heed_signals();
		delay = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), end);
	}
}

static NextStep
recover(Worker *worker, ErrorData *error)
{
	const Dispatcher *dispatcher = &worker->stream.dispatcher;
	Fault fault = examine(worker, error);
	bool shared = dispatcher->members > (dispatcher->in_hand ? 1 : 0);
	bool got_further = receiver_got_further(&worker->stream.receiver);

	clean_up(worker);
	if (error == NULL)
		return STEP_RECONNECT;
	if (is_passing(&fault))
	{
		prepare_retry(worker, &fault, got_further);
		return STEP_BACK_OFF;
	}
	if (prepare_replay(worker, &fault, shared))
		return STEP_RECONNECT;
	abend(worker->name, &fault);
	return STEP_STOP;
}

void
replicat_run(const char *name)
{
	Worker *worker = MemoryContextAllocZero(TopMemoryContext, sizeof(Worker));

	worker->name = name;
	worker->context =
		AllocSetContextCreate(TopMemoryContext, "ddlgate replicat", ALLOCSET_DEFAULT_SIZES);
	worker->attempt_context =
		AllocSetContextCreate(worker->context, "ddlgate attempt", ALLOCSET_DEFAULT_SIZES);
	for (NextStep step = STEP_RECONNECT; step != STEP_STOP;)
	{
		if (step == STEP_BACK_OFF)
			back_off(worker->delay);
		step = recover(worker, attempt_until_error(worker));
		applier_clear_failure();
		MemoryContextSwitchTo(worker->context);
		MemoryContextReset(worker->attempt_context);
	}
}
