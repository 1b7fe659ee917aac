/*
 * ddl_key_index.c
 *		Tying a new foreign key to the unique index that it has on the source.
 *
 * See publish/key_indexes.c.  Only a key that this transaction made is moved, and only to an index
 * that the server could have chosen for it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_trigger.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "apply/ddl/ddl_job.h"
#include "ddl/shape.h"
#include "publish/key_indexes.h"
#include "util/catalog_rows.h"

static bool
compares_alike(Relation index, int place, Relation other)
{
	for (int i = 0; i < other->rd_index->indnkeyatts; i++)
		if (other->rd_index->indkey.values[i] == index->rd_index->indkey.values[place])
			return get_opfamily_member(other->rd_opfamily[i], other->rd_opcintype[i],
									   other->rd_opcintype[i], BTEqualStrategyNumber) ==
				   get_opfamily_member(index->rd_opfamily[place], index->rd_opcintype[place],
									   index->rd_opcintype[place], BTEqualStrategyNumber);
	return false;
}

static bool
can_replace(Oid taken_id, Oid wanted_id)
{
	Relation taken = index_open(taken_id, AccessShareLock);
	Relation wanted = index_open(wanted_id, AccessShareLock);
	const FormData_pg_index *form = wanted->rd_index;
	bool fits = form->indisunique && form->indimmediate && form->indisvalid &&
				wanted->rd_rel->relam == taken->rd_rel->relam &&
				form->indnkeyatts == taken->rd_index->indnkeyatts &&
				RelationGetIndexPredicate(wanted) == NIL;

	for (int i = 0; fits && i < form->indnkeyatts; i++)
		fits = compares_alike(taken, i, wanted);
	index_close(wanted, NoLock);
	index_close(taken, NoLock);
	return fits;
}

static void
update_row(Oid catalog_id, HeapTuple row)
{
	Relation catalog = table_open(catalog_id, RowExclusiveLock);

	CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
}

static Oid
index_on(Oid table, Oid index)
{
	Relation partition;

	if (IndexGetRelation(index, false) == table)
		return index;
	partition = table_open(table, AccessShareLock);
	index = index_get_partition(partition, index);
	table_close(partition, NoLock);
	return index;
}

/* The server derives a key for each partition of either table. */
static void
tie(HeapTuple row, Oid index)
{
	Form_pg_constraint key = (Form_pg_constraint) GETSTRUCT(row);

	if (!OidIsValid(index = index_on(key->confrelid, index)))
		return;
	(void) changeDependencyFor(ConstraintRelationId, key->oid, RelationRelationId, key->conindid,
							   index);
	key->conindid = index;
	update_row(ConstraintRelationId, row);
	foreach_ptr (HeapTupleData, trigger,
				 catalog_rows(TriggerRelationId, TriggerConstraintIndexId,
							  Anum_pg_trigger_tgconstraint, key->oid))
	{
		((Form_pg_trigger) GETSTRUCT(trigger))->tgconstrindid = index;
		update_row(TriggerRelationId, trigger);
		CacheInvalidateRelcacheByRelid(((Form_pg_trigger) GETSTRUCT(trigger))->tgrelid);
	}
	foreach_ptr (HeapTupleData, derived,
				 catalog_rows(ConstraintRelationId, ConstraintParentIndexId,
							  Anum_pg_constraint_conparentid, key->oid))
		tie(derived, index);
}

/* Under another table name, a key or an index may be here under another name too. */
static HeapTuple
find_key(const Applier *applier, const KeyIndex *wanted)
{
	Oid table = relation_named(judge_mapped_table(applier->rules, wanted->table));
	Oid key =
		OidIsValid(table) ? get_relation_constraint_oid(table, wanted->key, true) : InvalidOid;

	if (!OidIsValid(key) && wanted->key_shape)
		key = shape_find(&(ShapeMemo){0}, ConstraintRelationId, table, wanted->key_shape);
	return shape_is_new(ConstraintRelationId, key)
			   ? SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(key))
			   : NULL;
}

static Oid
find_index(Oid table, const KeyIndex *wanted)
{
	Oid index = get_relname_relid(wanted->index, get_rel_namespace(table));

	if (IndexGetRelation(index, true) == table)
		return index;
	return wanted->index_shape
			   ? shape_find(&(ShapeMemo){0}, RelationRelationId, table, wanted->index_shape)
			   : InvalidOid;
}

List *
key_indexes_adopt(const Applier *applier, List *ties)
{
	List *keys = NIL;

	foreach_ptr (const KeyIndex, wanted, ties)
	{
		HeapTuple row = find_key(applier, wanted);
		Form_pg_constraint key = row ? (Form_pg_constraint) GETSTRUCT(row) : NULL;
		Oid index;

		if (key == NULL || key->contype != CONSTRAINT_FOREIGN)
			continue;
		index = find_index(key->confrelid, wanted);
		if (OidIsValid(index) && index != key->conindid && can_replace(key->conindid, index))
			tie(row, index);
		CommandCounterIncrement();
		keys = lappend(keys, palloc(sizeof(ObjectAddress)));
		ObjectAddressSet(*(ObjectAddress *) llast(keys), ConstraintRelationId, key->oid);
	}
	return key_indexes_of(keys);
}
