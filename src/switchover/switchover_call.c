/*
 * switchover_call.c
 *		switchover: making a replicat's target the source.
 *
 * One transaction on the source decides.  It holds the writers up while this end gets everything
 * that is left, and then commits the fence and starts the way back.  If it does not commit, the
 * writers go on as if nothing had happened.  So whatever fails, the source's fence tells whether to
 * finish or to undo, and ddlgate.handover what there is to undo.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "admin/call.h"
#include "secrets/log_mask.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "switchover/switchover.h"
#include "util/query_row.h"
#include "util/steps.h"
#include "verify/await.h"

/* New writers queue behind a wait for the old ones, so it is short, and they get a turn in between.
 */
#define LOCK_ATTEMPT_MS 500
#define LOCK_PAUSE_MS 200

/* The writers are held up once catching up takes no longer than this. */
#define SHORT_LAG_MS 250

/* Clearing up gets at least this long, however short the timeout. */
#define LEAST_CLEANUP_MS 30000

typedef struct Settling
{
	Switchover *state;
	const Handover **handover;
	bool *took_effect;
} Settling;

static void
read_outcome(const void *argument)
{
	const Settling *settling = argument;

	admin_connect(settling->state);
	*settling->handover = handover_read(settling->state->inquiry->name);
	*settling->took_effect =
		*settling->handover &&
		source_has_handed_over(settling->state->admin, (*settling->handover)->token);
}

/* Connects.  Returns whether a switchover that has begun took effect, and undoes one that did not.
 */
static bool
settle(Switchover *state)
{
	const Handover *handover;
	bool took_effect;

	inquiry_show(state->inquiry, "looking at the source", NULL);
	state->inquiry->deadline = DT_NOEND;
	state->deadline =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), Max(state->timeout, LEAST_CLEANUP_MS));
	step_run(read_outcome, &(Settling){state, &handover, &took_effect});
	if (handover != NULL && state->dry_run)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("an earlier switchover was cut short %s it took effect",
					   took_effect ? "after" : "before"),
				errhint("Without dry_run, this call %s.",
						took_effect ? "finishes it" : "undoes it and starts again"));
	if (handover != NULL && !took_effect)
		way_back_undo(state, handover);
	return took_effect;
}

static void
list_steps(const Switchover *state)
{
	const Replicat *replicat = switchover_replicat(state);

	if (state->reverse_extract)
		ereport(NOTICE, errmsg("step: add extract \"%s\" here", switchover_way_back(state).extract),
				errdetail_internal("%s", pchomp(state->reverse_extract)));
	if (state->reverse_replicat)
		ereport(NOTICE,
				errmsg("step: add replicat \"%s\" on the source", switchover_way_back(state).name),
				errdetail_internal("%s", pchomp(state->reverse_replicat)));
	ereport(NOTICE, errmsg("step: copy unlogged tables and large objects, and catch up"));
	ereport(
		NOTICE,
		errmsg(
			"step: hold up the source's writers, drain the stream, copy what has changed, and set the sequences"));
	ereport(NOTICE, errmsg("step: fence extract \"%s\" on the source%s", replicat->extract,
						   state->reverse_conninfo ? ", and start its replicat" : ""));
	ereport(NOTICE, errmsg("step: open this database for writes, and drop replicat \"%s\"",
						   replicat->name));
}

static void
tell_checks(const Switchover *state)
{
	StringInfo others = makeStringInfo();

	foreach_ptr (const char, remark, state->remarks)
		ereport(NOTICE, errmsg_internal("%s", remark));
	foreach_ptr (const char, problem, state->problems)
		if (state->dry_run)
			ereport(WARNING, errmsg("problem: %s", problem));
		else if (foreach_current_index(problem) > 0)
			appendStringInfo(others, "%sAlso, %s", others->len ? "\n" : "", problem);
	if (state->dry_run)
		list_steps(state);
	else if (state->problems != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot switch over: %s", (const char *) linitial(state->problems)),
				others->len ? errdetail_internal("%s", others->data) : 0);
}

static void
catch_up(Switchover *state)
{
	TimestampTz began;

	switchover_begin_phase(state, "catching up");
	do
	{
		began = GetCurrentTimestamp();
		await_sync(state->inquiry->name, state->deadline);
	} while (TimestampDifferenceExceeds(began, GetCurrentTimestamp(), SHORT_LAG_MS));
}

/* If this end falls silent, the source ends the transaction by itself. */
static void
try_lock(const void *argument)
{
	Switchover *state = switchover_of(argument);

	(void) admin_query(
		state,
		psprintf(
			"ROLLBACK; BEGIN; SET LOCAL lock_timeout = %d; SET LOCAL idle_in_transaction_session_timeout = %ld;"
			" LOCK ddlgate.fence IN EXCLUSIVE MODE; SET LOCAL lock_timeout = 0; SELECT",
			LOCK_ATTEMPT_MS, state->timeout + LOCK_ATTEMPT_MS));
}

static void
report_writers(const void *argument)
{
	const char *writers = single_value(admin_query(
		switchover_of(argument),
		"ROLLBACK; SELECT string_agg(coalesce(format('process ' || pid || ' of %I, open for %s', usename,"
		" date_trunc('second', clock_timestamp() - xact_start)), 'a prepared transaction'), '; ' ORDER BY xact_start NULLS FIRST)"
		" FROM pg_locks l LEFT JOIN pg_stat_activity USING (pid) JOIN pg_database d ON d.oid = l.database"
		" WHERE relation = 'ddlgate.fence'::regclass AND d.datname = current_database() AND granted AND mode = 'RowShareLock'"));

	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("timeout while waiting for the source's transactions that have begun to write"),
			writers ? errdetail("Oldest first, they are those of %s.", writers) : 0);
}

static void
hold_writers(Switchover *state)
{
	ErrorData *error;

	switchover_begin_phase(state, "waiting for the source's writers");
	while ((error = step_try(try_lock, &state)) != NULL)
	{
		if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
			ReThrowError(error);
		if (TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LOCK_PAUSE_MS + LOCK_ATTEMPT_MS) >
			state->deadline)
			step_run(report_writers, &state);
		(void) WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOCK_PAUSE_MS,
						 PG_WAIT_EXTENSION);
		CHECK_FOR_INTERRUPTS();
	}
}

static void
commit_fence(const void *argument)
{
	Switchover *state = switchover_of(argument);
	const Replicat *replicat = switchover_replicat(state);
	const char *name = quote_literal_cstr(replicat->name);
	const char *extract = quote_literal_cstr(replicat->extract);

	inquiry_show(state->inquiry, "fencing the source", NULL);
	scheduler_retire(state);
	(void) admin_query(
		state,
		psprintf(
			"DELETE FROM ddlgate.fence WHERE extract_name = %s; INSERT INTO ddlgate.fence VALUES (%s, %s, %s, %s);"
			" SELECT ddlgate.start_replicat(%s) WHERE %s; COMMIT; SELECT",
			extract, extract, quote_literal_cstr(state->token), name,
			quote_literal_cstr(database_identity()),
			quote_literal_cstr(switchover_way_back(state).name),
			state->reverse_conninfo ? "true" : "false"));
}

static void
hand_over(Switchover *state)
{
	way_back_prepare(state);
	catch_up(state);
	unstreamed_bring_early(state);
	catch_up(state);

	hold_writers(state);
	switchover_begin_phase(state, "draining");
	state->inquiry->deadline = state->deadline;
	await_sync(state->inquiry->name, state->deadline);
	unstreamed_bring(state);
	step_run(commit_fence, &state);
}

static ErrorData *
attempt(void (*run)(Switchover *state), Switchover *state)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	PG_TRY();
	{
		run(state);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		MemoryContextReset(state->admin_context);
		SPI_rollback();
	}
	PG_END_TRY();
	return error;
}

static void
settle_failure(Switchover *state)
{
	state->took_effect = settle(state);
}

/* Returns only if the switchover has taken effect after all. */
static void
recover(Switchover *state, ErrorData *error)
{
	const ErrorData *second = attempt(settle_failure, state);
	const char *outcome =
		second
			? psprintf(
				  "The switchover could be neither finished nor undone: %s\nThe same call does that.",
				  second->message)
			: "The switchover was undone, and the source is as it was.";

	if (second == NULL && state->took_effect)
		return;
	error->hint = error->hint ? psprintf("%s\n%s", outcome, error->hint) : pstrdup(outcome);
	ReThrowError(error);
}

static void
open_here(const void *argument)
{
	Switchover *state = switchover_of(argument);

	state->deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LEAST_CLEANUP_MS);
	handover_open(switchover_replicat(state), state->inquiry->source->database_identity);
	scheduler_take_over(state);
}

static void
tell_of_rest(void *argument)
{
	errcontext(
		"dropping the replicat after a switchover that has taken effect; the same call finishes it");
}

/* drop_replicat refuses a subtransaction. */
static void
finish(Switchover *state)
{
	ErrorContextCallback context = {error_context_stack, tell_of_rest};

	step_run(open_here, &state);
	inquiry_show(state->inquiry, "dropping the replicat", NULL);
	error_context_stack = &context;
	(void) catalog_query("SELECT ddlgate.drop_replicat($1)", 1, &state->inquiry->name);
	SPI_commit();
	error_context_stack = context.previous;
}

static void
switch_over(Inquiry *inquiry, void *argument)
{
	Switchover *state = argument;
	ErrorData *error;

	state->inquiry = inquiry;
	if (!settle(state))
	{
		readiness_check(state);
		tell_checks(state);
		if (state->dry_run)
			return;
		if ((error = attempt(hand_over, state)) != NULL)
			recover(state, error);
	}
	finish(state);
}

static long
given_timeout(FunctionCallInfo fcinfo)
{
	TimestampTz now = GetCurrentTimestamp();
	long timeout;

	call_require_argument(fcinfo, 3, "timeout");
	timeout = TimestampDifferenceMilliseconds(
		now, DatumGetTimestampTz(DirectFunctionCall2(
				 timestamptz_pl_interval, TimestampTzGetDatum(now), PG_GETARG_DATUM(3))));
	if (timeout <= 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"timeout\" must be positive"));
	return Min(timeout, PG_INT32_MAX / 2);
}

PG_FUNCTION_INFO_V1(ddlgate_switchover);
Datum
ddlgate_switchover(PG_FUNCTION_ARGS)
{
	Switchover *state = palloc0(sizeof(Switchover));
	const char *name;

	log_hide_statement();
	call_require_manager();
	name = call_text(fcinfo, 0, "name");
	state->admin_conninfo = call_text(fcinfo, 1, "admin_conninfo");
	state->reverse_conninfo = call_optional_text(fcinfo, 2);
	state->timeout = given_timeout(fcinfo);
	call_require_argument(fcinfo, 4, "dry_run");
	state->dry_run = PG_GETARG_BOOL(4);
	if (replicat_state(name) == NULL && replicat_state(handover_other_name(name)) != NULL)
		name = handover_other_name(name);
	if (replicat_state(name) == NULL && admin_finds_it_done(state, name))
	{
		ereport(NOTICE, errmsg("this database has taken over as the source already"));
		PG_RETURN_VOID();
	}
	call_require_kind(name, PROCESS_REPLICAT);

	steps_begin(fcinfo, "switchover", InvalidOid);
	state->admin_context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate admin", ALLOCSET_SMALL_SIZES);
	inquiry_run(name, switch_over, state);
	steps_end();
	PG_RETURN_VOID();
}
