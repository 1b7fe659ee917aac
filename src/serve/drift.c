/*
 * drift.c
 *		On the source: whether DDL has overtaken the snapshot of a load.
 *
 * The server names and deparses objects from its latest catalogs whatever the snapshot, and
 * TRUNCATE and rewrites hide a table's rows from older ones.  So a load is sound only while the
 * catalog rows that it sees are still current.  Objects created since do not matter: it cannot see
 * them, and the stream will bring them.
 *
 * A replicat of this release asks source_verify_sent.c instead, which lets more changes pass.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "serve/drift.h"

/* A catalog, and the columns that tell a row of a temporary object or TOAST table; 0 for none. */
typedef struct Watched
{
	Oid catalog;
	AttrNumber relation;
	AttrNumber schema;
} Watched;

static const Watched watched[] = {
	{RelationRelationId, 0, Anum_pg_class_relnamespace},
	{AttributeRelationId, Anum_pg_attribute_attrelid, 0},
	{AuthIdRelationId, 0, 0},
	{CollationRelationId, 0, Anum_pg_collation_collnamespace},
	{ConstraintRelationId, 0, Anum_pg_constraint_connamespace},
	{EnumRelationId, 0, 0},
	{IndexRelationId, Anum_pg_index_indrelid, 0},
	{InheritsRelationId, Anum_pg_inherits_inhrelid, 0},
	{NamespaceRelationId, 0, 0},
	{OperatorClassRelationId, 0, Anum_pg_opclass_opcnamespace},
	{OperatorRelationId, 0, Anum_pg_operator_oprnamespace},
	{ProcedureRelationId, 0, Anum_pg_proc_pronamespace},
	{RewriteRelationId, Anum_pg_rewrite_ev_class, 0},
	{StatisticExtRelationId, Anum_pg_statistic_ext_stxrelid, 0},
	{TriggerRelationId, Anum_pg_trigger_tgrelid, 0},
	{TSConfigRelationId, 0, Anum_pg_ts_config_cfgnamespace},
	{TSDictionaryRelationId, 0, Anum_pg_ts_dict_dictnamespace},
	{TypeRelationId, 0, Anum_pg_type_typnamespace},
};

void
drift_report(const char *what)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("DDL on the source changed %s during the load", what),
			errhint("The load starts over by itself."));
}

/* Copies of the rows that the snapshot sees, and that have been updated or deleted since. */
static List *
stale_rows(Relation catalog, Oid index, ScanKey key)
{
	Snapshot then = RegisterSnapshot(GetTransactionSnapshot());
	Snapshot now = RegisterSnapshot(GetLatestSnapshot());
	SysScanDesc scan = systable_beginscan(catalog, index, key != NULL, then, key ? 1 : 0, key);
	List *stale = NIL;
	HeapTuple row;

	while ((row = systable_getnext(scan)) != NULL)
		if (!table_tuple_satisfies_snapshot(catalog, scan->slot, now))
			stale = lappend(stale, heap_copytuple(row));
	systable_endscan(scan);
	UnregisterSnapshot(now);
	UnregisterSnapshot(then);
	return stale;
}

static List *
stale_rows_of(Oid catalog_id, Oid index, AttrNumber column, Oid value)
{
	Relation catalog = table_open(catalog_id, AccessShareLock);
	ScanKeyData key;
	List *stale;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
	stale = stale_rows(catalog, index, OidIsValid(index) ? &key : NULL);
	table_close(catalog, AccessShareLock);
	return stale;
}

List *
drift_stale_rows(Oid catalog)
{
	return stale_rows_of(catalog, InvalidOid, 0, InvalidOid);
}

/* Whether the relation that a stale row of pg_class describes has kept its name and columns. */
static bool
is_same_relation(HeapTuple row, bool and_storage)
{
	Form_pg_class then = (Form_pg_class) GETSTRUCT(row);
	HeapTuple current = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(then->oid));
	Form_pg_class now = current ? (Form_pg_class) GETSTRUCT(current) : NULL;

	return now && strcmp(NameStr(now->relname), NameStr(then->relname)) == 0 &&
		   now->relnamespace == then->relnamespace && now->relnatts == then->relnatts &&
		   now->relispartition == then->relispartition &&
		   now->relpersistence == then->relpersistence &&
		   (!and_storage || now->relfilenode == then->relfilenode);
}

static bool
is_private_schema(Oid schema)
{
	return schema == PG_TOAST_NAMESPACE || isAnyTempNamespace(schema);
}

/* A relation that is gone counts as temporary: the check of pg_class reports any other. */
static bool
is_private_relation(Oid relid)
{
	Oid schema = get_rel_namespace(relid);

	return !OidIsValid(schema) || is_private_schema(schema);
}

static Oid
read_oid(Relation catalog, HeapTuple row, AttrNumber column)
{
	bool isnull;

	return DatumGetObjectId(heap_getattr(row, column, RelationGetDescr(catalog), &isnull));
}

static bool
matters(const Watched *watch, Relation catalog, HeapTuple row)
{
	if (watch->schema && is_private_schema(read_oid(catalog, row, watch->schema)))
		return false;
	if (watch->relation && is_private_relation(read_oid(catalog, row, watch->relation)))
		return false;
	return watch->catalog != RelationRelationId || !is_same_relation(row, false);
}

static void
check_catalog(const Watched *watch)
{
	Relation catalog = table_open(watch->catalog, AccessShareLock);
	List *stale = stale_rows(catalog, InvalidOid, NULL);

	foreach_ptr (HeapTupleData, row, stale)
		if (matters(watch, catalog, row))
			drift_report(psprintf("an entry of %s", RelationGetRelationName(catalog)));
	table_close(catalog, AccessShareLock);
}

void
drift_check_definitions(void)
{
	for (size_t i = 0; i < lengthof(watched); i++)
		check_catalog(&watched[i]);
}

static bool
has_user_types(Relation table)
{
	TupleDesc columns = RelationGetDescr(table);

	for (int i = 0; i < columns->natts; i++)
		if (TupleDescAttr(columns, i)->atttypid >= FirstNormalObjectId)
			return true;
	return false;
}

Relation
drift_open_table(Oid relid)
{
	Relation table = try_relation_open(relid, AccessShareLock);
	List *stale = stale_rows_of(RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, relid);

	if (table == NULL)
		drift_report("the list of tables");
	if ((stale != NIL && !is_same_relation(linitial(stale), true)) ||
		stale_rows_of(AttributeRelationId, AttributeRelidNumIndexId, Anum_pg_attribute_attrelid,
					  relid) != NIL)
		drift_report(psprintf("table \"%s\"", RelationGetRelationName(table)));
	if (has_user_types(table) && drift_stale_rows(EnumRelationId) != NIL)
		drift_report("the labels of an enum");
	return table;
}
