/*
 * position.c
 *		The replicat's position, kept in its replication origin and in ddlgate.saved_position.
 *
 * The origin says how far the target's data has come.  It is handed to the server only for the
 * moment of the commit that completes a source transaction.  Any other commit, such as one inside a
 * CONCURRENTLY command, leaves it where it is.
 *
 * The saved position names that transaction, so that it can be found again in the source's WAL.
 * It also holds the progress since then, over what changed nothing here, which a source that fails
 * over is free to lose.  Under catalog 1.0 there is no row for it, and the origin takes that
 * progress in shared memory.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/ipc.h"

#include "apply/lines/rows.h"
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

static void
acquire_origin(Applier *applier)
{
	const Replicat *replicat = applier->link.replicat;
	RepOriginId origin = replorigin_by_name(replicat->origin_name, true);

	if (origin == InvalidRepOriginId)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("replication origin \"%s\" does not exist", replicat->origin_name),
				errdetail("It held the replicat's position, and a dump does not include it."),
				errhint("CALL ddlgate.resync('%s').", replicat->name));
	compat_origin_session_setup(origin);
	applier->origin = origin;
	before_shmem_exit(withdraw_at_exit, 0);
}

XLogRecPtr
position_of_origin(void)
{
	return replorigin_session_get_progress(false);
}

/* Only the origin knows whether the last commit took place. */
static void
settle(SavedPosition *saved)
{
	XLogRecPtr origin = position_of_origin();

	if (saved->committing.end_lsn > saved->applied.end_lsn && saved->committing.end_lsn <= origin)
		saved->applied = saved->committing;
	saved->committing = (SourceCommit){0};
	if (saved->seen.end_lsn < saved->applied.end_lsn)
		saved->seen = saved->applied;
	saved->released = Max(saved->released, origin);
}

const char *
position_acquire(Applier *applier)
{
	Position *position = &applier->link.position;
	const char *timelines;

	if (applier->origin == InvalidRepOriginId)
		acquire_origin(applier);
	timelines = saved_position_read(applier->name, &position->saved);
	position->has_row = timelines != NULL;
	settle(&position->saved);
	return timelines;
}

void
position_engage(const Applier *applier)
{
	replorigin_session_origin = applier->origin;
}

void
position_pass(Applier *applier, XLogRecPtr reached)
{
	Position *position = &applier->link.position;

	Assert(!IsTransactionState());
	position->passed = Max(position->passed, reached);
	if (!position->has_row)
		replorigin_session_advance(position->passed, GetFlushRecPtr(NULL));
}

void
position_save(Applier *applier)
{
	MemoryContext caller = CurrentMemoryContext;
	Position *position = &applier->link.position;

	Assert(!IsTransactionState());
	if (!position->has_row)
	{
		/* An earlier worker may have left its last commit unflushed. */
		(void) replorigin_session_get_progress(true);
		position->local = GetFlushRecPtr(NULL);
		return;
	}
	position->saved.released = Max(position->saved.released, position->passed);
	StartTransactionCommand();
	position->local = saved_position_write(applier->name, &position->saved);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
}

XLogRecPtr
position_saved(const Applier *applier)
{
	const Position *position = &applier->link.position;

	return position->has_row ? Min(position->passed, position->saved.released) : position->passed;
}

static void
note_commit(Applier *applier, const SourceCommit *last, bool changes_target)
{
	Position *position = &applier->link.position;

	if (changes_target || !position->has_row)
	{
		position->saved.committing = *last;
		replorigin_session_origin_lsn = last->end_lsn;
		replorigin_session_origin_timestamp = last->time;
	}
	else
	{
		position->saved.seen = *last;
		position->saved.released = Max(position->saved.released, last->end_lsn);
	}
	if (position->has_row)
		position->local = saved_position_write(applier->name, &position->saved);
}

void
position_commit(Applier *applier, const SourceCommit *last)
{
	MemoryContext caller = CurrentMemoryContext;
	Position *position = &applier->link.position;
	bool changes_target;

	rows_release(applier);
	rows_end_transaction(applier);
	changes_target = !applier->txn.left_out && TransactionIdIsValid(GetTopTransactionIdIfAny());

	/* A reload brings the rows that the stream has left out for it. */
	if (last == NULL && changes_target && position->saved.seen.end_lsn > position_of_origin())
		last = &position->saved.seen;

	/* An exit can roll back before withdraw_at_exit runs, and a rollback moves the origin too. */
	AfterTriggerFireDeferred();
	HOLD_INTERRUPTS();
	if (last != NULL)
		note_commit(applier, last, changes_target);
	CommitTransactionCommand();
	position_withdraw();
	RESUME_INTERRUPTS();
	position->local = Max(position->local, XactLastCommitEnd);
	applier_reset_transaction(applier, false);
	MemoryContextSwitchTo(caller);
	if (last != NULL)
		position_pass(applier, last->end_lsn);
	settle(&position->saved);
}

/* A restart leaves the origin's local position at zero, or where recovery had been. */
bool
position_is_exact(const Replicat *replicat)
{
	return catalog_query("SELECT 'exact' FROM pg_replication_origin_status WHERE external_id = $1"
						 " AND local_lsn > coalesce(pg_last_wal_replay_lsn(), '0/0')",
						 1, &replicat->origin_name) != NIL;
}

/* From 16 on, lanes share the origin, and the replicat keeps it. */
void
position_lend(const Applier *applier, bool lends)
{
	if (COMPAT_ORIGIN_IS_SHARED)
		return;
	if (lends)
		replorigin_session_reset();
	else
		compat_origin_session_setup(applier->origin);
	replorigin_session_origin = lends ? InvalidRepOriginId : applier->origin;
}
