/*
 * unpublished.c
 *		Keeping a table's changes out of other output plugins' streams.
 *
 * Decoding passes over a table that has pg_class.relrewrite, unless the plugin asks for rewrites,
 * as ours does.  The server reads that column for nothing else.  The TOAST table must have it too,
 * or its chunks would be taken for the next change's.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_class.h"
#include "utils/syscache.h"

#include "util/catalog_rows.h"
#include "util/unpublished.h"

/* Returns its TOAST table. */
static Oid
mark(Relation pg_class, Oid relid, Oid value)
{
	HeapTuple tuple;
	Form_pg_class row;

	catalog_refresh_relation(relid);
	tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	if (tuple == NULL)
		return InvalidOid;
	row = (Form_pg_class) GETSTRUCT(tuple);
	if (row->relrewrite != value)
	{
		row->relrewrite = value;
		CatalogTupleUpdate(pg_class, &tuple->t_self, tuple);
	}
	return row->reltoastrelid;
}

void
relation_set_unpublished(Oid relid, bool unpublished)
{
	Relation pg_class = table_open(RelationRelationId, RowExclusiveLock);
	Oid toast;

	CommandCounterIncrement();
	toast = mark(pg_class, relid, unpublished ? relid : InvalidOid);
	(void) mark(pg_class, toast, unpublished ? toast : InvalidOid);
	table_close(pg_class, RowExclusiveLock);
	CommandCounterIncrement();
}
