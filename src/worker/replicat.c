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
 * care;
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

#include "apply/rows/rerouted.h"
#include "apply/rows/row_error.h"
#include "apply/txn/position.h"
#include "remote/connection.h"
#include "remote/named_slot.h"
#include "shmem/live.h"
#include "store/catalog.h"
#include "store/origin.h"
#include "store/slots.h"
#include "sync/initial.h"
#include "sync/rows/table_load.h"
#include "worker/abend.h"
#include "worker/continuity.h"
#include "worker/follow.h"
#include "worker/pause.h"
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
	int walsender;			 /* the process that last streamed to this worker */
	NameData source_started; /* when the server of that process did; empty after a passing fault */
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
	table_load_init();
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
	rerouted_mark_enum_hashes();
	catalog_commit();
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
					"file and restart it, or CALL ddlgate.resync('%s').",
					replicat->name));
}

/* The two would take each other's work for their own, and drop it. */
static void
check_identity(const Worker *worker, const Source *source)
{
	if (strcmp(source->database_identity, worker->identity) == 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the source is a physical copy of this database"),
			errhint("Check the connection string, or CALL ddlgate.resync('%s').", worker->name));
}

static Source *
connect_to_source(Worker *worker)
{
	Applier *applier = worker->applier;
	Source *source;

	begin_in(worker->attempt_context);
	applier_reset_link(applier, worker->attempt_context);
	applier->link.replicat = read_replicat(worker->name);
	worker->identity = database_identity();
	if (applier->link.replicat->resyncs && applier->origin == InvalidRepOriginId)
	{
		origin_rewind(worker->name);
		live_forget_progress();
	}
	(void) position_acquire(applier);
	source = source_connect(applier->link.replicat);
	check_key(applier->link.replicat, source);
	check_identity(worker, source);
	if (slot_is_named(applier->link.replicat->slot_name))
		named_slot_claim(source, applier->link.replicat);
	catalog_commit();
	applier->link.source = source;
	applier_refresh_rules(applier);
	applier_set_path(applier, NIL);
	return source;
}

static SourceSnapshot *
begin_load(Worker *worker, Source *source)
{
	live_set_fault(NULL);
	polling_request_logging(worker->applier, source);
	continuity_restart(worker->applier, source);
	position_engage(worker->applier);
	return load_begin(worker->applier, source);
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
							  quote_literal_cstr(worker->applier->link.replicat->slot_name)));
}

/* Reconnecting for a replay is common, and need not search a WAL that was just being read. */
static void
check_position(Worker *worker, Source *source)
{
	Dispatcher *dispatcher = &worker->stream.dispatcher;

	dispatcher->source_end =
		continuity_establish(worker->applier, source, worker->identity,
							 namestrcmp(&worker->source_started, source->started_at) == 0);
	namestrcpy(&worker->source_started, source->started_at);
	position_engage(worker->applier);
	live_set_progress(worker->applier->link.position.passed, dispatcher->source_end, 0);
}

static void
attempt(Worker *worker)
{
	Stream *stream = &worker->stream;
	SourceSnapshot *snapshot = NULL;
	Source *source;

	if (worker->applier == NULL)
		start_up(worker);
	source = connect_to_source(worker);
	if (!worker->applier->link.replicat->has_position)
	{
		snapshot = begin_load(worker, source);
		source = connect_to_source(worker);
	}
	dismiss_walsender(worker, source);
	check_position(worker, source);
	source_enable_failover(source, worker->applier->link.replicat->slot_name);
	polling_init(&stream->poller, worker->applier, source, snapshot);
	receiver_open(&stream->receiver, worker->applier, source, worker->identity);
	worker->walsender = PQbackendPID(connection_libpq(source->connection));

	/* Until now, someone else could have moved the slot. */
	continuity_check_slot(
		worker->applier,
		source_slot_position(stream->poller.source, worker->applier->link.replicat->slot_name));
	live_set_fault(NULL);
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

	if (worker->applier == NULL)
		return fault;
	fault.noted = worker->applier->link.failure;
	fault.place.statement = worker->applier->link.failed_statement;
	if (worker->stream.dispatcher.members > 0)
	{
		fault.place.commit_lsn = worker->applier->txn.place.commit_lsn;
		fault.xid = worker->applier->txn.xid;
	}
	return fault;
}

static void
clean_up(Worker *worker)
{
	HOLD_INTERRUPTS();
	debug_query_string = NULL;
	dispatch_roll_back(&worker->stream.dispatcher);
	lanes_stop(&worker->stream.lanes);
	receiver_close(&worker->stream.receiver);

	MemoryContextSwitchTo(worker->attempt_context);
	RESUME_INTERRUPTS();
}

/* A lock timeout passes, unless it hit a statement and a DDLERROR for it said to abend. */
static bool
is_passing(const Fault *fault)
{
	return error_is_passing(fault->error->sqlerrcode) ||
		   (fault->error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE && fault->place.statement == 0);
}

/*
 * False if the error was already that of one transaction, applied with all due care.  Row by row
 * no other table is open, which a trigger needs if it alters or truncates one.
 */
static bool
prepare_replay(Worker *worker, const Fault *fault, bool shared, bool was_careful)
{
	Replay *replay = &worker->stream.replay;
	bool in_rows = !XLogRecPtrIsInvalid(fault->place.commit_lsn) && fault->place.statement == 0;
	bool needs_care = in_rows && !was_careful && !worker->applier->link.halts &&
					  (worker->applier->rules->options.tolerates_row_errors ||
					   fault->error->sqlerrcode == ERRCODE_OBJECT_IN_USE);

	replay->alone_through = fault->place.commit_lsn;
	if (needs_care)
	{
		replay->careful_through = fault->place.commit_lsn;
		replay->careful_until =
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), STAY_CAREFUL_MILLISECONDS);
	}
	return shared || needs_care;
}

/* An error that no single row took the blame for, such as one at commit. */
static bool
divert_for_error(Applier *applier, const Fault *fault)
{
	ErrorRule rule;

	if (XLogRecPtrIsInvalid(fault->place.commit_lsn) || fault->place.statement != 0 ||
		applier->link.halts || applier->diversion.commit_lsn == fault->place.commit_lsn ||
		(fault->noted != NULL && fault->noted->rule != NULL))
		return false;
	rule = rules_for_row_error(applier->rules, NULL, fault->error->sqlerrcode);
	if (rule.response != RESPONSE_TRANSDISCARD && rule.response != RESPONSE_TRANSEXCEPTION)
		return false;
	applier_divert(
		applier,
		(Diversion){fault->place.commit_lsn,
					rule.response == RESPONSE_TRANSDISCARD ? RESPONSE_DISCARD : RESPONSE_EXCEPTION,
					false, fault->error->sqlerrcode, row_error_text(fault->error), rule.text});
	return true;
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
	namestrcpy(&worker->source_started, "");
	if (worker->applier != NULL)
		worker->applier->reload_tries = 0;
	live_set_fault(description);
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
	bool was_careful = worker->applier != NULL && worker->applier->txn.careful;
	bool got_further = receiver_got_further(&worker->stream.receiver);
	SourceCommit failed = dispatcher->last;
	bool has_stopped = dispatcher->has_stopped;

	clean_up(worker);
	if (has_stopped)
		return STEP_STOP;
	if (error == NULL || (worker->applier != NULL && worker->applier->link.wants_replay))
		return STEP_RECONNECT;
	if (is_passing(&fault))
	{
		prepare_retry(worker, &fault, got_further);
		return STEP_BACK_OFF;
	}
	if (prepare_replay(worker, &fault, shared, was_careful) ||
		divert_for_error(worker->applier, &fault))
		return STEP_RECONNECT;
	if (!XLogRecPtrIsInvalid(fault.place.commit_lsn))
	{
		worker->applier->link.position.saved.failed = failed;
		position_save(worker->applier);
	}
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
		if (worker->applier != NULL)
			applier_reset_link(worker->applier, worker->attempt_context);
		MemoryContextSwitchTo(worker->context);
		MemoryContextReset(worker->attempt_context);
	}
}
