/*
 * position.c
 *		The replicat's position, kept in its replication origin.
 *
 * The position is handed to the server only for the moment of the commit that completes a source
 * transaction.  Any other commit, such as one inside a CONCURRENTLY command, leaves it where it is.
 *
 * Progress over an idle stream is noted in shared memory alone.  Writing it to WAL would give the
 * other end of a two-way link progress of its own to note, and so on for ever.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/ipc.h"

#include "apply/txn/position.h"
#include "store/catalog.h"
#include "util/compat.h"

static RepOriginId acquired = InvalidRepOriginId;

void
origin_withdraw(void)
{
	replorigin_session_origin_lsn = InvalidXLogRecPtr;
	replorigin_session_origin_timestamp = 0;
}

static void
withdraw_at_exit(int code, Datum arg)
{
	origin_withdraw();
}

void
origin_acquire(const Replicat *replicat)
{
	RepOriginId origin;

	if (acquired != InvalidRepOriginId)
		return;
	origin = replorigin_by_name(replicat->origin_name, true);
	if (origin == InvalidRepOriginId)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("replication origin \"%s\" does not exist", replicat->origin_name),
				errdetail("It held the replicat's position, and a dump does not include it."),
				errhint("Drop the replicat and add it again."));
	compat_origin_session_setup(origin);
	acquired = origin;
	before_shmem_exit(withdraw_at_exit, 0);
}

void
origin_engage(void)
{
	replorigin_session_origin = acquired;
}

XLogRecPtr
origin_position(void)
{
	return replorigin_session_get_progress(false);
}

XLogRecPtr
origin_flush(void)
{
	return replorigin_session_get_progress(true);
}

void
origin_pass(XLogRecPtr position)
{
	replorigin_session_advance(position, GetFlushRecPtr(NULL));
}

void
origin_commit(XLogRecPtr position, TimestampTz source_time)
{
	replorigin_session_origin_lsn = position;
	replorigin_session_origin_timestamp = source_time;
	CommitTransactionCommand();
	origin_withdraw();

	/* A transaction that wrote nothing has no commit record. */
	origin_pass(position);
}

/* A restart leaves the origin's local position at zero, or where recovery had been. */
bool
origin_is_exact(const Replicat *replicat)
{
	return catalog_query("SELECT 'exact' FROM pg_replication_origin_status WHERE external_id = $1"
						 " AND local_lsn > coalesce(pg_last_wal_replay_lsn(), '0/0')",
						 1, &replicat->origin_name) != NIL;
}
