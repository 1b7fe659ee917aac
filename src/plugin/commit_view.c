/*
 * commit_view.c
 *		Names as they stand when a transaction commits.
 *
 * Writing a table locks neither its schema nor its ancestors, so these can be renamed between a
 * change and its commit.  The rename then reaches the target first, and the change must come
 * under the names of its commit rather than those of its own snapshot.  The transaction's own
 * renames travel among its rows, so those count only from where it made them.
 *
 * The catalogs are scanned, since the server's caches may hold what another snapshot saw, and on
 * older minor releases would keep what this one sees.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "ddl/resolved_names.h"
#include "plugin/commit_view.h"
#include "util/compat.h"

/* A copy of a catalog's row, or NULL. */
static void *
fetch_by_key(Oid classid, Oid index, ScanKey key, Snapshot snapshot)
{
	Relation catalog = table_open(classid, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, index, true, snapshot, 1, key);
	HeapTuple tuple = systable_getnext(scan);
	void *row = HeapTupleIsValid(tuple) ? GETSTRUCT(heap_copytuple(tuple)) : NULL;

	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return row;
}

static void *
fetch_row(Oid classid, Oid objid, Snapshot snapshot)
{
	ScanKeyData key;

	ScanKeyInit(&key, get_object_attnum_oid(classid), BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(objid));
	return fetch_by_key(classid, get_object_oid_index(classid), &key, snapshot);
}

static void
rename_as_of(Snapshot snapshot, Oid relid, QualifiedName *name)
{
	Form_pg_class table = fetch_row(RelationRelationId, relid, snapshot);
	Form_pg_namespace schema =
		table ? fetch_row(NamespaceRelationId, table->relnamespace, snapshot) : NULL;

	if (schema)
		*name =
			(QualifiedName){.schema = NameStr(schema->nspname), .name = NameStr(table->relname)};
}

/* A historic snapshot knows its own transaction by a sorted array of its ids. */
static void
add_own_ids(Snapshot snapshot, const ReorderBufferTXN *txn)
{
	dlist_iter child;

	snapshot->subxip = palloc((txn->nsubtxns + 1) * sizeof(TransactionId));
	snapshot->subxip[snapshot->subxcnt++] = txn->xid;
	dlist_foreach (child, unconstify(dlist_head *, &txn->subtxns))
		snapshot->subxip[snapshot->subxcnt++] =
			dlist_container(ReorderBufferTXN, node, child.cur)->xid;
	qsort(snapshot->subxip, snapshot->subxcnt, sizeof(TransactionId), xidComparator);
}

/* It shows all that committed before the transaction did, and what that has done so far. */
static SnapshotData
snapshot_for_names(LogicalDecodingContext *decoding, const ReorderBufferTXN *txn)
{
	Snapshot of_change = GetCatalogSnapshot(InvalidOid);
	SnapshotData snapshot = *compat_latest_decoding_snapshot(decoding->snapshot_builder);

	snapshot.curcid = of_change->curcid;
	snapshot.subxip = of_change->subxip;
	snapshot.subxcnt = of_change->subxcnt;
	if (snapshot.subxcnt == 0 && rbtxn_has_catalog_changes(txn))
		add_own_ids(&snapshot, txn);
	return snapshot;
}

SourceTable *
name_table(LogicalDecodingContext *decoding, const ReorderBufferTXN *txn, Oid relid,
		   List **ancestors)
{
	SourceTable *table = ddl_source_table(relid);
	SnapshotData snapshot = snapshot_for_names(decoding, txn);
	ListCell *oid;
	ListCell *name;

	*ancestors = ddl_partition_ancestors(relid);
	rename_as_of(&snapshot, relid, &table->name);
	forboth (oid, *ancestors, name, table->ancestors)
		rename_as_of(&snapshot, lfirst_oid(oid), lfirst(name));
	return table;
}

bool
name_table_exists(LogicalDecodingContext *decoding, Oid relid)
{
	return fetch_row(RelationRelationId, relid,
					 compat_latest_decoding_snapshot(decoding->snapshot_builder)) != NULL;
}

static bool
schema_is_renamed(const char *name, Snapshot snapshot)
{
	ScanKeyData key;
	Form_pg_namespace schema;

	ScanKeyInit(&key, Anum_pg_namespace_nspname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum(name));
	schema = fetch_by_key(NamespaceRelationId, NamespaceNameIndexId, &key, NULL);
	if (schema)
		schema = fetch_row(NamespaceRelationId, schema->oid, snapshot);
	return schema && namestrcmp(&schema->nspname, name) != 0;
}

const char *
name_renamed_schema(LogicalDecodingContext *decoding, const ReorderBufferTXN *txn,
					const ResolvedNames *names)
{
	SnapshotData snapshot = snapshot_for_names(decoding, txn);
	ListCell *cell;

	foreach (cell, names->entries)
	{
		const NameEntry *entry = lfirst(cell);
		const char *schema = entry->key.kind == NAME_SCHEMA ? entry->key.name : entry->schema;

		if (schema && schema_is_renamed(schema, &snapshot))
			return schema;
	}
	return NULL;
}
