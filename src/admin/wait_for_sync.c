/*
 * wait_for_sync.c
 *		wait_for_sync.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "admin/call.h"
#include "store/catalog.h"
#include "util/steps.h"
#include "verify/await.h"

PG_FUNCTION_INFO_V1(ddlgate_wait_for_sync);

Datum
ddlgate_wait_for_sync(PG_FUNCTION_ARGS)
{
	const char *name = call_text(fcinfo, 0, "name");
	TimestampTz deadline;

	call_require_argument(fcinfo, 1, "timeout");
	deadline = DatumGetTimestampTz(DirectFunctionCall2(
		timestamptz_pl_interval, TimestampTzGetDatum(GetCurrentTimestamp()), PG_GETARG_DATUM(1)));
	catalog_require();
	PreventCommandDuringRecovery("wait_for_sync");

	steps_begin(fcinfo, "wait_for_sync", InvalidOid);
	await_sync(name, deadline);
	steps_end();
	PG_RETURN_VOID();
}
