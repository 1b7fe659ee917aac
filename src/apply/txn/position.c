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

#include "apply/rows/rows.h"
#include "apply/txn/position.h"
#include "store/catalog.h"
#include "util/compat.h"

void
position_withdraw(void)
{
	replorigin_session_origin_lsn = InvalidXLogRecPtr;
	replorigin_session_origin_timestamp = 0;
}

static void
withdraw_at_exit(int code, Datum arg)
{
	position_withdraw();
}

void
position_acquire(Applier *applier)
{
	const Replicat *replicat = applier->link.replicat;
	RepOriginId origin;

	if (applier->origin != InvalidRepOriginId)
		return;
	origin = replorigin_by_name(replicat->origin_name, true);
	if (origin == InvalidRepOriginId)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("replication origin \"%s\" does not exist", replicat->origin_name),
				errdetail("It held the replicat's position, and a dump does not include it."),
				errhint("Drop the replicat and add it again."));
	compat_origin_session_setup(origin);
	applier->origin = origin;
	before_shmem_exit(withdraw_at_exit, 0);
}

void
position_engage(const Applier *applier)
{
	replorigin_session_origin = applier->origin;
}

XLogRecPtr
position_applied(void)
{
	return replorigin_session_get_progress(false);
}

XLogRecPtr
position_flush(void)
{
	return replorigin_session_get_progress(true);
}

void
position_pass(XLogRecPtr position)
{
	Assert(!IsTransactionState());
	replorigin_session_advance(position, GetFlushRecPtr(NULL));
}

void
position_commit(Applier *applier, XLogRecPtr position, TimestampTz source_time)
{
	MemoryContext caller = CurrentMemoryContext;

	rows_release(applier);
	rows_end_transaction(applier);
	replorigin_session_origin_lsn = position;
	replorigin_session_origin_timestamp = source_time;
	CommitTransactionCommand();
	position_withdraw();
	applier_reset_transaction(applier, false);
	MemoryContextSwitchTo(caller);

	/* A transaction that wrote nothing has no commit record. */
	if (!XLogRecPtrIsInvalid(position))
		position_pass(position);
}

/* A restart leaves the origin's local position at zero, or where recovery had been. */
bool
position_is_exact(const Replicat *replicat)
{
	return catalog_query("SELECT 'exact' FROM pg_replication_origin_status WHERE external_id = $1"
						 " AND local_lsn > coalesce(pg_last_wal_replay_lsn(), '0/0')",
						 1, &replicat->origin_name) != NIL;
}
