/*
 * wait_for_sync.c
 *		wait_for_sync.
 *
 * A replayed CREATE INDEX CONCURRENTLY waits for the end of every transaction that it has seen
 * with a snapshot.  So each look at the catalog has a transaction of its own, and the waiting is
 * done in the next, which has read nothing.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "admin/call.h"
#include "shmem/control.h"
#include "shmem/shared.h"
#include "store/catalog.h"

#define LONGEST_WAIT_MS 60000

PG_FUNCTION_INFO_V1(ddlgate_wait_for_sync);

static void
require_own_transaction(FunctionCallInfo fcinfo)
{
	if (fcinfo->context == NULL || castNode(CallContext, fcinfo->context)->atomic)
		ereport(
			ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			errmsg("wait_for_sync cannot run inside a transaction block or a function"),
			errdetail("Its snapshot would block a CREATE INDEX CONCURRENTLY that it waits for."),
			errhint("Send the CALL on its own."));
}

static ReplicatState *
require_started(const char *name)
{
	ReplicatState *state = replicat_state(name);

	if (state == NULL)
	{
		call_require_kind(name, PROCESS_REPLICAT);
		elog(ERROR, "replicat \"%s\" has no row in ddlgate.replicat", name);
	}
	if (state->error != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replicat \"%s\" has abended: %s", name, state->error));
	if (!state->started)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replicat \"%s\" is stopped", name),
				errhint("Call ddlgate.start_replicat('%s').", name));
	return state;
}

/* After a restart this may come before the maintenance worker, so it enrols the replicat itself. */
static uint64
take_ticket(const ReplicatState *state)
{
	bool is_new = !OidIsValid(shared_copy(state->name).database);

	if (is_new && replicat_enrol(state))
		worker_want(MyDatabaseId, state->name);
	return worker_request_sync(state->name);
}

static void
report_timeout(const ReplicatState *state)
{
	const char *name = state->name;
	const char *status = single_value(catalog_query(
		"SELECT state || coalesce(': ' || last_error, '.') FROM ddlgate.status WHERE name = $1", 1,
		&name));

	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("timeout while waiting for replicat \"%s\" to catch up", name),
			status ? errdetail("It is %s", status) : 0);
}

static void
await_ticket(const char *name, uint64 ticket, TimestampTz deadline)
{
	for (;;)
	{
		uint64 count = shared_change_count();
		TimestampTz now = GetCurrentTimestamp();
		TimestampTz latest = TimestampTzPlusMilliseconds(now, LONGEST_WAIT_MS);
		const ReplicatState *state;

		if (shared_copy(name).sync_served >= ticket)
			return;
		MemoryContextSwitchTo(CurTransactionContext);
		state = require_started(name);
		if (now >= deadline)
			report_timeout(state);
		SPI_commit();
		shared_wait(count, TimestampDifferenceMilliseconds(now, Min(deadline, latest)));
	}
}

Datum
ddlgate_wait_for_sync(PG_FUNCTION_ARGS)
{
	const char *name = call_text(fcinfo, 0, "name");
	TimestampTz deadline;

	call_require_argument(fcinfo, 1, "timeout");
	deadline = DatumGetTimestampTz(DirectFunctionCall2(
		timestamptz_pl_interval, TimestampTzGetDatum(GetCurrentTimestamp()), PG_GETARG_DATUM(1)));
	require_own_transaction(fcinfo);
	catalog_require();
	PreventCommandDuringRecovery("wait_for_sync");

	/* What the caller has changed must be committed before a worker can act on it. */
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	SPI_commit();
	await_ticket(name, take_ticket(require_started(name)), deadline);
	SPI_finish();
	PG_RETURN_VOID();
}
