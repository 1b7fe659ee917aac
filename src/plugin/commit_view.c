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
#include "catalog/pg_enum.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "ddl/resolved_names.h"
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

/* Copies of a small catalog's rows that the decoder's snapshot sees, and the view sees changed. */
static List *
changed_rows(CommitView *view, Oid classid)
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

static bool
names_schema(const ResolvedNames *names, const char *schema)
{
	ListCell *cell;

	foreach (cell, names->entries)
	{
		const NameEntry *entry = lfirst(cell);
		const char *named = entry->key.kind == NAME_SCHEMA ? entry->key.name : entry->schema;

		if (named != NULL && strcmp(named, schema) == 0)
			return true;
	}
	return false;
}

/* As a whole string, or inside an array's, a row's or a range's.  Doubt counts as a yes. */
static bool
holds_label(const char *text, const char *label)
{
	const char *start = pnstrdup(label, strcspn(label, "'\"\\"));
	const char *at = strpbrk(text, "'$");

	while (at != NULL && *at != '\0' && (at = strstr(at + 1, start)) != NULL)
		if (strchr("'$\"{([, ", at[-1]) && strchr("'$\"})], \\", at[strlen(start)]))
			return true;
	return false;
}

bool
commit_view_overtakes(CommitView *view, DdlRecord *record)
{
	List *schemas = changed_rows(view, NamespaceRelationId);
	List *labels = changed_rows(view, EnumRelationId);
	ListCell *cell;

	commit_view_enter(view);
	foreach (cell, schemas)
	{
		Form_pg_namespace schema = lfirst(cell);
		const char *now = get_namespace_name(schema->oid);

		if (now && namestrcmp(&schema->nspname, now) != 0 &&
			names_schema(record->statement.names, NameStr(schema->nspname)))
			record->renamed_schema = NameStr(schema->nspname);
	}
	foreach (cell, labels)
	{
		Form_pg_enum label = lfirst(cell);
		HeapTuple now = SearchSysCacheCopy1(ENUMOID, ObjectIdGetDatum(label->oid));

		if (now &&
			namestrcmp(&label->enumlabel, NameStr(((Form_pg_enum) GETSTRUCT(now))->enumlabel)) !=
				0 &&
			holds_label(record->statement.text, NameStr(label->enumlabel)))
			record->renamed_label = NameStr(label->enumlabel);
	}
	commit_view_leave(view);
	return record->renamed_schema != NULL || record->renamed_label != NULL;
}
