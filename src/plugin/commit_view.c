/*
 * commit_view.c
 *		The catalogs as they stand when the transaction being decoded commits.
 *
 * The decoder shows a change the catalogs of its own moment.  But writing a table locks neither its
 * schema, nor its ancestors, nor its types, nor what a regclass names.  Another transaction can
 * alter those before this one commits, and that reaches the target first.  So names and values are
 * written under a later snapshot: it has all that committed before this transaction did, and what
 * this one has itself done so far.
 *
 * The server's caches are not flushed for this.  They stay right as long as the plugin reads users'
 * objects only through the view, or else by scanning.  What the decoder itself caches is the
 * changed table, which the transaction has locked.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "plugin/commit_view.h"
#include "util/compat.h"

/* A historic snapshot knows its own transaction by a sorted array of its ids. */
static void
list_own_ids(CommitView *view)
{
	const ReorderBufferTXN *txn = view->txn;
	Snapshot snapshot = &view->snapshot;
	dlist_iter child;

	snapshot->subxip =
		MemoryContextAlloc(view->context, (txn->nsubtxns + 1) * sizeof(TransactionId));
	snapshot->subxip[snapshot->subxcnt++] = txn->xid;
	dlist_foreach (child, unconstify(dlist_head *, &txn->subtxns))
		snapshot->subxip[snapshot->subxcnt++] =
			dlist_container(ReorderBufferTXN, node, child.cur)->xid;
	qsort(snapshot->subxip, snapshot->subxcnt, sizeof(TransactionId), xidComparator);
}

static Snapshot
snapshot_of(CommitView *view)
{
	if (view->snapshot.snapshot_type != SNAPSHOT_HISTORIC_MVCC)
	{
		view->snapshot = *compat_latest_decoding_snapshot(view->decoding->snapshot_builder);
		Assert(view->snapshot.subxcnt == 0 && !view->snapshot.copied);
		if (rbtxn_has_catalog_changes(view->txn))
			list_own_ids(view);
	}
	view->snapshot.curcid = GetCatalogSnapshot(InvalidOid)->curcid;
	return &view->snapshot;
}

void
commit_view_enter(CommitView *view)
{
	Assert(view->outer == NULL);
	view->outer = GetCatalogSnapshot(InvalidOid);
	SetupHistoricSnapshot(snapshot_of(view), HistoricSnapshotGetTupleCids());
}

void
commit_view_leave(CommitView *view)
{
	SetupHistoricSnapshot(view->outer, HistoricSnapshotGetTupleCids());
	view->outer = NULL;
}

List *
commit_view_changed_rows(CommitView *view, Oid classid)
{
	Relation catalog = table_open(classid, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *rows = NIL;
	HeapTuple tuple;

	while ((tuple = systable_getnext(scan)) != NULL)
		if (!table_tuple_satisfies_snapshot(catalog, scan->slot, snapshot_of(view)))
			rows = lappend(rows, GETSTRUCT(heap_copytuple(tuple)));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return rows;
}
