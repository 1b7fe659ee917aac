/*
 * evidence.c
 *		What a replicat asks its source before it trusts its slot; see worker/continuity.c.
 *
 * Times travel as the server's own count of microseconds.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "utils/pg_lsn.h"

#include "serve/answer.h"
#include "store/signing_keys.h"
#include "util/wal_commits.h"

PG_FUNCTION_INFO_V1(ddlgate_wal_lacks_commit);
PG_FUNCTION_INFO_V1(ddlgate_wal_has_later_commit);
PG_FUNCTION_INFO_V1(ddlgate_signed_otherwise);

/* False if that WAL is gone. */
Datum
ddlgate_wal_lacks_commit(PG_FUNCTION_ARGS)
{
	XLogRecPtr lsn = PG_GETARG_LSN(0);
	WalCommit commit;
	WalSearch search;

	answer_require_replication();
	if (lsn < (XLogRecPtr) wal_segment_size)
		PG_RETURN_BOOL(false);
	search = wal_find_commit(lsn, lsn + 1, DT_NOBEGIN, &commit);
	PG_RETURN_BOOL(search == WAL_NOT_FOUND ||
				   (search == WAL_FOUND && commit.decoded_time != PG_GETARG_INT64(1)));
}

Datum
ddlgate_wal_has_later_commit(PG_FUNCTION_ARGS)
{
	XLogRecPtr start = Max(PG_GETARG_LSN(0), (XLogRecPtr) wal_segment_size);
	XLogRecPtr end = PG_GETARG_LSN(1);
	WalCommit commit;

	answer_require_replication();
	if (end > start && end - start > WAL_SEARCH_LIMIT)
		start = end - WAL_SEARCH_LIMIT;
	PG_RETURN_BOOL(wal_find_commit(start, end, PG_GETARG_INT64(2), &commit) == WAL_FOUND);
}

Datum
ddlgate_signed_otherwise(PG_FUNCTION_ARGS)
{
	XLogRecPtr first;

	answer_require_replication();
	first = signing_key_other_since(PG_GETARG_LSN(0));
	if (XLogRecPtrIsInvalid(first))
		PG_RETURN_NULL();
	PG_RETURN_LSN(first);
}
