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
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "util/catalog_rows.h"

List *
catalog_rows(Oid catalog, Oid index, AttrNumber column, Oid value)
{
	Relation relation = table_open(catalog, AccessShareLock);
	List *rows = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
	scan = systable_beginscan(relation, index, OidIsValid(index), NULL, column != 0, &key);
	while ((row = systable_getnext(scan)) != NULL)
		rows = lappend(rows, HeapTupleHasExternal(row)
								 ? toast_flatten_tuple(row, RelationGetDescr(relation))
								 : heap_copytuple(row));
	systable_endscan(scan);
	table_close(relation, AccessShareLock);
	return rows;
}
