/*
 * idle_progress.c
 *		When to save progress over a stream that brings nothing.
 *
 * Progress is acknowledged only once it is in the target's WAL, or a gap could not be told from
 * it. But on a two-way link that WAL is progress for the other end, which would save it in turn,
 * for ever.  Saving is no transaction, so where such an echo is possible, a little progress is
 * saved only if the source has ended a transaction since, or may have one that is waiting for the
 * answer.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "replication/slot.h"
#include "utils/timestamp.h"

#include "apply/txn/position.h"
#include "worker/idle_progress.h"

#define LITTLE_PROGRESS_BYTES (64 * 1024)
#define PAUSE_MILLISECONDS 200

/* A commit is in WAL before it shows in a snapshot, so progress that was not saved is looked at
 * again. */
#define LONG_PAUSE_MILLISECONDS 5000

#define ACTIVITY_QUERY                                                                             \
	"SELECT snapshot, age(pg_snapshot_xmin(snapshot)::xid) > 0 AS has_open_transaction,"           \
	" names ~ '[*]' OR strpos(names, lower(current_setting('application_name'))) > 0 AS awaits"    \
	" FROM pg_current_snapshot() snapshot, lower(current_setting('synchronous_standby_names')) names"

/* The source may be this server's own standby. */
static bool
can_echo(const Position *position)
{
	return position->saved.source_was_standby ||
		   !XLogRecPtrIsInvalid(ReplicationSlotsComputeLogicalRestartLSN());
}

static bool
source_is_active(IdleProgress *idle, Source *source)
{
	const QueryRow *row = first_row(source_query(source, ACTIVITY_QUERY));
	const char *snapshot = column_text(row, "snapshot");
	uint64 before = idle->snapshot_hash;

	idle->snapshot_hash =
		hash_bytes_extended((const unsigned char *) snapshot, (int) strlen(snapshot), 0);
	idle->is_awaited = column_is_true(row, "awaits");
	return idle->snapshot_hash != before ||
		   (idle->is_awaited && column_is_true(row, "has_open_transaction"));
}

static long
pause_after_asking(const IdleProgress *idle, const Position *position)
{
	if (idle->passed == position->passed)
		return LONG_PAUSE_MILLISECONDS;
	if (idle->is_awaited && synchronous_commit != SYNCHRONOUS_COMMIT_OFF && !can_echo(position))
		return 0;
	return PAUSE_MILLISECONDS;
}

long
idle_progress_save(IdleProgress *idle, Applier *applier, Source *source)
{
	const Position *position = &applier->link.position;
	XLogRecPtr progress = position->passed - position_saved(applier);
	TimestampTz now = GetCurrentTimestamp();
	long left;

	if (progress == 0)
		return PG_INT32_MAX;
	left = TimestampDifferenceMilliseconds(
		now, TimestampTzPlusMilliseconds(idle->asked_at, pause_after_asking(idle, position)));
	if (left > 0)
		return left;
	idle->asked_at = now;
	idle->passed = position->passed;
	if (source_is_active(idle, source) || progress >= LITTLE_PROGRESS_BYTES || !can_echo(position))
		position_save(applier);
	return LONG_PAUSE_MILLISECONDS;
}
