/*
 * slot_start.c
 *		Making the decoder see what committed while its slot was being made.
 *
 * Until it has a full snapshot the decoder passes over commits.  A snapshot that it builds between
 * then and its consistent point can take some of them for aborted, and it keeps that one until the
 * catalogs next change.  Rows would then lose a new column, or carry an old label.
 *
 * At the consistent point all those transactions have ended, and the decoder's xmin is past them.
 * Its next snapshot would have that xmin, so the stale ones are given it too.
 */
#include "postgres.h"

#include "access/transam.h"
#include "utils/snapmgr.h"

#include "plugin/slot_start.h"
#include "util/compat.h"

void
slot_start_note(const LogicalDecodingContext *decoding, TransactionId *ended_before)
{
	if (!TransactionIdIsValid(*ended_before) &&
		SnapBuildCurrentState(decoding->snapshot_builder) == SNAPBUILD_CONSISTENT)
		*ended_before = compat_decoding_xmin(decoding->snapshot_builder);
}

/* The second test keeps a walsender that has run for two billion transactions from wrapping. */
static void
raise_xmin(const LogicalDecodingContext *decoding, Snapshot snapshot, TransactionId xmin)
{
	if (!TransactionIdPrecedes(snapshot->xmin, xmin) ||
		TransactionIdFollows(xmin, compat_decoding_xmin(decoding->snapshot_builder)))
		return;
	snapshot->xmin = xmin;
	if (TransactionIdPrecedes(snapshot->xmax, xmin))
		snapshot->xmax = xmin;
}

void
slot_start_mend(const LogicalDecodingContext *decoding, TransactionId ended_before)
{
	Assert(HistoricSnapshotActive());
	if (!TransactionIdIsValid(ended_before))
		return;
	raise_xmin(decoding, GetCatalogSnapshot(InvalidOid), ended_before);
	raise_xmin(decoding, compat_latest_decoding_snapshot(decoding->snapshot_builder), ended_before);
}
