/*
 * start_stop.c
 *		start_replicat, stop_replicat, skip_ddl and skip_transaction.
 */
#include "postgres.h"

#include "fmgr.h"

#include "admin/add_replicat.h"
#include "admin/call.h"
#include "admin/pending.h"
#include "admin/setup.h"
#include "shmem/shared.h"

PG_FUNCTION_INFO_V1(ddlgate_start_replicat);
PG_FUNCTION_INFO_V1(ddlgate_stop_replicat);
PG_FUNCTION_INFO_V1(ddlgate_skip_ddl);
PG_FUNCTION_INFO_V1(ddlgate_skip_transaction);

static void
set_started(const char *name, bool started)
{
	replicat_set_started(name, started);
	pending_restart(name);
}

Datum
ddlgate_start_replicat(PG_FUNCTION_ARGS)
{
	const ReplicatState *state = call_lock_replicat(fcinfo);
	SharedProcess live = shared_copy(state->name);

	/* One that is waiting to retry is restarted, so that it tries at once. */
	if (state->started && live.pid != 0 && live.error[0] == '\0')
		PG_RETURN_VOID();

	if (state->copied && !pending_has_origin(state->name))
	{
		setup_require_target(true);
		replicat_adopt(state);
	}
	if (is_suspension(state->error))
		replicat_add_skip(state->name, place_approval(state->failed));
	set_started(state->name, true);
	PG_RETURN_VOID();
}

Datum
ddlgate_stop_replicat(PG_FUNCTION_ARGS)
{
	const ReplicatState *state = call_lock_replicat(fcinfo);

	/* An abend stays, with its cause, until the replicat is started. */
	if (state->error == NULL)
		set_started(state->name, false);
	PG_RETURN_VOID();
}

static ReplicatState *
lock_abended_replicat(FunctionCallInfo fcinfo)
{
	ReplicatState *state = call_lock_replicat(fcinfo);

	if (state->error == NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("replicat \"%s\" has not abended, so there is nothing to skip", state->name));
	return state;
}

Datum
ddlgate_skip_ddl(PG_FUNCTION_ARGS)
{
	const ReplicatState *state = lock_abended_replicat(fcinfo);

	if (state->failed.statement == 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replicat \"%s\" did not abend on a DDL statement", state->name),
				errdetail_internal("%s", state->error),
				errhint("Mend the cause and call start_replicat.  If a row failed, "
						"skip_transaction leaves out its whole transaction."));
	replicat_add_skip(state->name, state->failed);
	set_started(state->name, true);
	PG_RETURN_VOID();
}

Datum
ddlgate_skip_transaction(PG_FUNCTION_ARGS)
{
	const ReplicatState *state = lock_abended_replicat(fcinfo);

	if (XLogRecPtrIsInvalid(state->failed.commit_lsn))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replicat \"%s\" did not abend in a source transaction", state->name),
				errdetail_internal("%s", state->error),
				errhint("There is nothing to skip.  Follow the hint of that error."));
	replicat_add_skip(state->name, (StreamPlace){state->failed.commit_lsn, 0});
	set_started(state->name, true);
	PG_RETURN_VOID();
}
