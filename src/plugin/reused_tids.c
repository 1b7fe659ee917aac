/*
 * reused_tids.c
 *		Making the decoder forget catalog rows whose places have been taken again.
 *
 * The decoder learns which command wrote each of a transaction's catalog rows, by the row's place.
 * A row that was rolled back to a savepoint can be pruned, and its place given to a later one.  The
 * decoder would take that for as old as the first, and so see it too soon; a server that was built
 * with assertions crashes instead.  So the first row's entries are given the later one's command.
 */
#include "postgres.h"

#include "access/xact.h"
#include "replication/reorderbuffer.h"
#include "utils/hsearch.h"

#include "plugin/reused_tids.h"

/* A change of this kind starts with the catalog's file and the row's place in it. */
#define PLACE_LENGTH                                                                               \
	(offsetof(ReorderBufferChange, data.tuplecid.tid) + sizeof(ItemPointerData) -                  \
	 offsetof(ReorderBufferChange, data.tuplecid))

typedef struct LastRow
{
	char place[PLACE_LENGTH];
	CommandId cmin;
} LastRow;

static void
mend_transaction(ReorderBufferTXN *txn)
{
	HASHCTL control = {
		.keysize = PLACE_LENGTH, .entrysize = sizeof(LastRow), .hcxt = CurrentMemoryContext};
	HTAB *places =
		hash_create("ddlgate catalog rows", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	dlist_iter step;

	dlist_reverse_foreach (step, &txn->tuplecids)
	{
		ReorderBufferChange *change = dlist_container(ReorderBufferChange, node, step.cur);
		bool found;
		LastRow *last = hash_search(places, &change->data.tuplecid, HASH_ENTER, &found);

		if (!found)
			last->cmin = change->data.tuplecid.cmin;
		if (change->data.tuplecid.cmin == last->cmin)
			continue;
		change->data.tuplecid.cmin = last->cmin;
		change->data.tuplecid.cmax = InvalidCommandId;
	}
	hash_destroy(places);
}

static TransactionId
committed_by(XLogReaderState *record)
{
	xl_xact_parsed_commit commit;

	if ((XLogRecGetInfo(record) & XLOG_XACT_OPMASK) != XLOG_XACT_COMMIT_PREPARED)
		return XLogRecGetXid(record);
	ParseCommitRecord(XLogRecGetInfo(record), (xl_xact_commit *) XLogRecGetData(record), &commit);
	return commit.twophase_xid;
}

void
reused_tids_mend(const LogicalDecodingContext *decoding)
{
	TransactionId xid;
	dlist_iter step;

	if (XLogRecGetRmid(decoding->reader) != RM_XACT_ID)
		return;
	xid = committed_by(decoding->reader);
	dlist_foreach (step, &decoding->reorder->toplevel_by_lsn)
	{
		ReorderBufferTXN *txn = dlist_container(ReorderBufferTXN, node, step.cur);

		if (txn->xid == xid && txn->ntuplecids > 0)
			mend_transaction(txn);
	}
}
