/*
 * captured.c
 *		Which tables' rows can travel, and how such a table looks on the wire.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "publish/captured.h"
#include "publish/checks.h"
#include "publish/neighbours.h"
#include "store/catalog.h"
#include "store/user_rows.h"
#include "util/text.h"

static bool
oid_array_holds(Datum array, Oid oid)
{
	ArrayType *oids = DatumGetArrayTypeP(array);
	int count = ArrayGetNItems(ARR_NDIM(oids), ARR_DIMS(oids));

	for (int i = 0; i < count; i++)
		if (((const Oid *) ARR_DATA_PTR(oids))[i] == oid)
			return true;
	return false;
}

static bool
is_configuration_table(Oid extension, Oid relid)
{
	Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	bool none = true;
	Datum tables = 0;
	bool found;

	ScanKeyInit(&key, Anum_pg_extension_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(extension));
	scan = systable_beginscan(catalog, ExtensionOidIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
		tables = heap_getattr(tuple, Anum_pg_extension_extconfig, RelationGetDescr(catalog), &none);
	found = !none && oid_array_holds(tables, relid);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

bool
table_can_be_captured(Oid relid)
{
	return table_can_be_copied(relid) && get_rel_persistence(relid) == RELPERSISTENCE_PERMANENT;
}

bool
table_can_be_copied(Oid relid)
{
	char kind = get_rel_relkind(relid);
	Oid extension;

	if (relid < FirstNormalObjectId ||
		(kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
		get_rel_persistence(relid) == RELPERSISTENCE_TEMP ||
		get_rel_namespace(relid) == catalog_schema() || neighbour_owns_table(relid))
		return false;
	extension = getExtensionOfObject(RelationRelationId, relid);
	return !OidIsValid(extension) || is_configuration_table(extension, relid) ||
		   relation_was_added(relid);
}

static bool
is_stored(Form_pg_attribute attribute)
{
	return !attribute->attisdropped &&
		   (!attribute->attgenerated || attribute->attgenerated == ATTRIBUTE_GENERATED_STORED);
}

/* The descriptor indexes of the named columns that exist. */
static Bitmapset *
find_columns(TupleDesc descriptor, List *names)
{
	Bitmapset *found = NULL;

	for (int i = 0; i < descriptor->natts; i++)
		if (is_stored(TupleDescAttr(descriptor, i)) &&
			text_is_listed(names, NameStr(TupleDescAttr(descriptor, i)->attname)))
			found = bms_add_member(found, i);
	return found;
}

/* KEYCOLS count only if their old values are logged.  Part of a key could match another row. */
static Bitmapset *
choose_key(Relation relation, const TableRules *rules, const Bitmapset *excepted)
{
	Bitmapset *key = find_columns(RelationGetDescr(relation), rules->keycols);
	Bitmapset *logged = captured_identity(relation);

	if (key == NULL || bms_num_members(key) < list_length(rules->keycols) ||
		!bms_is_subset(key, logged))
		key = relation->rd_rel->relreplident == REPLICA_IDENTITY_FULL ? NULL : logged;
	return bms_overlap(key, excepted) ? NULL : key;
}

static Bitmapset *
index_columns(HeapTuple index)
{
	Bitmapset *indexes = NULL;

	for (int i = 0; index && i < ((Form_pg_index) GETSTRUCT(index))->indnkeyatts; i++)
		indexes = bms_add_member(indexes, ((Form_pg_index) GETSTRUCT(index))->indkey.values[i] - 1);
	return indexes;
}

Bitmapset *
captured_identity(Relation relation)
{
	if (relation->rd_rel->relreplident == REPLICA_IDENTITY_FULL)
		return bms_add_range(NULL, 0, RelationGetNumberOfAttributes(relation) - 1);

	/* Opening the index would take a lock, and the server's way round that is for decoding only. */
	return index_columns(
		SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(RelationGetReplicaIndex(relation))));
}

static WireColumn
describe_column(Form_pg_attribute attribute, bool key)
{
	return (WireColumn){
		.name = pstrdup(NameStr(attribute->attname)),
		.type = attribute->atttypid < FirstGenbkiObjectId ? attribute->atttypid : InvalidOid,
		.typmod = attribute->atttypmod,
		.binary = wire_type_is_binary(attribute->atttypid),
		.key = key,
		.generated = attribute->attgenerated != '\0',
	};
}

/* A transient heap has no indexes, but it has its table's columns. */
static Bitmapset *
primary_key(Relation relation)
{
	Oid rewritten = relation->rd_rel->relrewrite;
	Relation table =
		RelationIdGetRelation(OidIsValid(rewritten) ? rewritten : RelationGetRelid(relation));
	HeapTuple index;

	if (table == NULL)
		return NULL;
	list_free(RelationGetIndexList(table));
	index = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(table->rd_pkindex));
	RelationClose(table);
	return index && ((Form_pg_index) GETSTRUCT(index))->indimmediate ? index_columns(index) : NULL;
}

WireTable *
captured_describe(Relation relation, SourceTable *name, const TableRules *rules, List *excepted,
				  int **attributes)
{
	TupleDesc descriptor = RelationGetDescr(relation);
	Bitmapset *left_out = find_columns(descriptor, excepted);
	Bitmapset *key = choose_key(relation, rules, left_out);
	WireTable *table = palloc0(sizeof(WireTable));
	int *indexes = palloc(descriptor->natts * sizeof(int));
	Oid extension = getExtensionOfObject(RelationRelationId, RelationGetRelid(relation));
	Bitmapset *primary;

	table->id = RelationGetRelid(relation);
	table->source = name;
	name->extension = OidIsValid(extension) ? get_extension_name(extension) : NULL;
	table->full_identity = relation->rd_rel->relreplident == REPLICA_IDENTITY_FULL;
	primary = primary_key(relation);
	primary = bms_overlap(primary, left_out) || bms_equal(primary, key) ? NULL : primary;
	table->checks = checks_list(relation);
	table->columns = palloc(descriptor->natts * sizeof(WireColumn));
	for (int i = 0; i < descriptor->natts; i++)
	{
		if (!is_stored(TupleDescAttr(descriptor, i)) || bms_is_member(i, left_out))
			continue;
		indexes[table->ncolumns] = i;
		table->columns[table->ncolumns] =
			describe_column(TupleDescAttr(descriptor, i), bms_is_member(i, key));
		table->columns[table->ncolumns++].primary = bms_is_member(i, primary);
	}
	*attributes = indexes;
	return table;
}
