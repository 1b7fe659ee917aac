/*
 * catalog_rows.c
 *		Reading the rows of a system catalog that no cache lists.
 *
 * TOAST values are fetched at once, while the scan's snapshot is still there to read them under.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heaptoast.h"
#include "access/table.h"
#include "catalog/pg_depend.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "util/catalog_rows.h"

static List *
matching_rows(Oid catalog, Oid index, int count, ScanKeyData *keys)
{
	Relation relation = table_open(catalog, AccessShareLock);
	List *rows = NIL;
	SysScanDesc scan;
	HeapTuple row;

	scan = systable_beginscan(relation, index, OidIsValid(index), NULL, count, keys);
	while ((row = systable_getnext(scan)) != NULL)
		rows = lappend(rows, HeapTupleHasExternal(row)
								 ? toast_flatten_tuple(row, RelationGetDescr(relation))
								 : heap_copytuple(row));
	systable_endscan(scan);
	table_close(relation, AccessShareLock);
	return rows;
}

List *
catalog_rows(Oid catalog, Oid index, AttrNumber column, Oid value)
{
	ScanKeyData key;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
	return matching_rows(catalog, index, column != 0, &key);
}

Datum
catalog_value(Relation table, HeapTuple row, int column)
{
	bool isnull;

	return heap_getattr(row, column, RelationGetDescr(table), &isnull);
}

/*
 * An index build sets relhasindex in place, and if it is rolled back, older minor releases tell no
 * cache.  Writing the cached row back would then switch off all of the table's indexes.
 */
void
catalog_refresh_relation(Oid relid)
{
	SysCacheInvalidate(RELOID, GetSysCacheHashValue1(RELOID, ObjectIdGetDatum(relid)));
}

List *
dependencies_of(Oid catalog, Oid object)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(catalog));
	ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object));
	return matching_rows(DependRelationId, DependDependerIndexId, lengthof(keys), keys);
}
