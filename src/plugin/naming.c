/*
 * naming.c
 *		The name under which a table's rows are sent.
 *
 * Writing a table locks neither its schema nor its ancestors, so these can be renamed between a
 * change and its commit.  The rename then reaches the target first, and the change must come
 * under the names of its commit rather than those of its own snapshot.  That cannot be done for a
 * transaction that changes catalogs, since the snapshot of its commit shows its own later renames.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "plugin/naming.h"

/* A copy of a catalog's row, or NULL. */
static void *
fetch_row(Oid classid, Oid objid, Snapshot snapshot)
{
	Relation catalog = table_open(classid, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	void *row;

	ScanKeyInit(&key, get_object_attnum_oid(classid), BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(objid));
	scan = systable_beginscan(catalog, get_object_oid_index(classid), true, snapshot, 1, &key);
	tuple = systable_getnext(scan);
	row = HeapTupleIsValid(tuple) ? GETSTRUCT(heap_copytuple(tuple)) : NULL;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return row;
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

SourceTable *
name_table(LogicalDecodingContext *decoding, const ReorderBufferTXN *txn, Oid relid,
		   List **ancestors)
{
	SourceTable *table = ddl_source_table(relid);
	Snapshot at_commit;
	ListCell *oid;
	ListCell *name;

	*ancestors = get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL;
	if (rbtxn_has_catalog_changes(txn))
		return table;
	at_commit = compat_latest_decoding_snapshot(decoding->snapshot_builder);
	rename_as_of(at_commit, relid, &table->name);
	forboth (oid, *ancestors, name, table->ancestors)
		rename_as_of(at_commit, lfirst_oid(oid), lfirst(name));
	return table;
}
