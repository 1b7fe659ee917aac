/*
 * slot_lag.c
 *		How far a slot is behind, in time.
 *
 * The server knows that only while a reader is connected and moving, which is not when it matters.
 * So the WAL itself is asked: the lag is the age of the first commit that the slot has yet to pass.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "utils/builtins.h"
#include "utils/pg_lsn.h"
#include "utils/timestamp.h"

#include "util/wal_commits.h"

PG_FUNCTION_INFO_V1(ddlgate_slot_lag);

/* NULL if the search gave up. */
Datum
ddlgate_slot_lag(PG_FUNCTION_ARGS)
{
	XLogRecPtr start = PG_GETARG_LSN(0);
	XLogRecPtr end = RecoveryInProgress() ? GetXLogReplayRecPtr(NULL) : GetFlushRecPtr(NULL);
	WalCommit first;
	TimestampTz now;
	WalSearch search;

	if (start < (XLogRecPtr) wal_segment_size)
		PG_RETURN_NULL();
	search = wal_find_commit(start, Min(end, start + WAL_SEARCH_LIMIT), DT_NOBEGIN, &first);
	if (search != WAL_FOUND && (search == WAL_REMOVED || end > start + WAL_SEARCH_LIMIT))
		PG_RETURN_NULL();
	now = GetCurrentTimestamp();
	return DirectFunctionCall2(
		timestamp_mi, TimestampTzGetDatum(now),
		TimestampTzGetDatum(search == WAL_FOUND ? Min(first.time, now) : now));
}
