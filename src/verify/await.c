/*
 * await.c
 *		Waiting for a replicat's worker, in a procedure's steps.
 *
 * A replayed CREATE INDEX CONCURRENTLY waits for the end of every transaction that it has seen with
 * a snapshot.  So each look at the catalog has a transaction of its own, and the waiting is done in
 * the next, which has read nothing.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "shmem/control.h"
#include "shmem/shared.h"
#include "store/catalog.h"
#include "store/process.h"
#include "util/query_row.h"
#include "util/steps.h"
#include "verify/await.h"

#define LONGEST_WAIT_MS 60000

/* After a restart this may come before the maintenance worker, so it enrols the replicat itself. */
void
await_require_started(const char *name)
{
	const ReplicatState *state = replicat_state(name);

	if (state == NULL && process_kind(name) == PROCESS_EXTRACT)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is an extract, not a replicat", name));
	if (state == NULL)
		elog(ERROR, "replicat \"%s\" has no row in ddlgate.replicat", name);
	if (state->error != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replicat \"%s\" %s %s", name,
					   is_suspension(state->error) ? "is" : "has abended:", state->error));
	if (!state->started)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replicat \"%s\" is stopped", name),
				errhint("Call ddlgate.start_replicat('%s').", name));
	if (!OidIsValid(shared_copy(name).database) && replicat_enrol(state))
		worker_want(MyDatabaseId, name);
}

typedef struct Wait
{
	const char *name;
	TimestampTz deadline;
} Wait;

static void
look(const void *argument)
{
	const Wait *wait = argument;
	const char *status;

	MemoryContextSwitchTo(CurTransactionContext);
	await_require_started(wait->name);
	if (GetCurrentTimestamp() < wait->deadline)
		return;
	status = single_value(catalog_query(
		"SELECT state || coalesce(': ' || last_error, '.') FROM ddlgate.status WHERE name = $1", 1,
		&wait->name));
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("timeout while waiting for replicat \"%s\" to catch up", wait->name),
			status ? errdetail("It is %s", status) : 0);
}

/* With ticket 0, it waits for an offer. */
static SharedProcess
await(const Wait *wait, uint64 ticket)
{
	for (;;)
	{
		uint64 count = shared_change_count();
		SharedProcess entry = shared_copy(wait->name);
		TimestampTz now = GetCurrentTimestamp();
		TimestampTz latest = TimestampTzPlusMilliseconds(now, LONGEST_WAIT_MS);

		if (ticket != 0 ? entry.sync_served >= ticket : NameStr(entry.loan.snapshot)[0] != '\0')
			return entry;
		step_run(look, wait);
		shared_wait(count, TimestampDifferenceMilliseconds(now, Min(wait->deadline, latest)));
	}
}

void
await_sync(const char *name, TimestampTz deadline)
{
	step_run(look, &(Wait){name, DT_NOEND});
	(void) await(&(Wait){name, deadline}, worker_request_sync(name));
}

NameData
await_offer(const char *name)
{
	return await(&(Wait){name, DT_NOEND}, 0).loan.snapshot;
}
