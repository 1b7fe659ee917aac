/*
 * ddl_attached.c
 *		Giving partitioned indexes the partitions that they took on the source.
 *
 * The statement has run, and may have attached another of a table's equivalent indexes; see
 * publish/attached.c.  Two such indexes exchange their places.  Where the source built one, and an
 * old one was taken here, that is let go and one is built.  Only what this transaction attached is
 * moved, so the replicat does nothing that the statement's role could not have caused.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "parser/parse_utilcmd.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "apply/ddl/ddl_job.h"
#include "ddl/shape.h"
#include "publish/attached.h"
#include "util/catalog_rows.h"
#include "util/compat.h"

static Oid
index_named(Oid table, const char *name)
{
	Oid index = get_relname_relid(name, get_rel_namespace(table));

	return IndexGetRelation(index, true) == table ? index : InvalidOid;
}

static bool
attached_just_now(Oid index)
{
	List *links = catalog_rows(InheritsRelationId, InheritsRelidSeqnoIndexId,
							   Anum_pg_inherits_inhrelid, index);

	return links != NIL && TransactionIdIsCurrentTransactionId(
							   HeapTupleHeaderGetXmin(((HeapTuple) linitial(links))->t_data));
}

static Oid
constraint_of(Oid index)
{
	return OidIsValid(index)
			   ? get_relation_idx_constraint_oid(IndexGetRelation(index, false), index)
			   : InvalidOid;
}

static char
kind_of(Oid constraint)
{
	return (char) GetSysCacheOid1(CONSTROID, Anum_pg_constraint_contype,
								  ObjectIdGetDatum(constraint));
}

/* A parent that is a constraint needs a partition that is one of the same kind. */
static bool
can_serve(Relation index, Oid parent)
{
	Oid own = constraint_of(RelationGetRelid(index));

	return !OidIsValid(constraint_of(parent)) ||
		   (OidIsValid(own) && kind_of(own) == kind_of(constraint_of(parent)));
}

static bool
are_equivalent(Relation table, Relation a, Relation b)
{
	AttrMap *same_columns = make_attrmap(RelationGetNumberOfAttributes(table));

	for (int i = 0; i < same_columns->maplen; i++)
		same_columns->attnums[i] = (AttrNumber) (i + 1);
	return CompareIndexInfo(BuildIndexInfo(a), BuildIndexInfo(b), a->rd_indcollation,
							b->rd_indcollation, a->rd_opfamily, b->rd_opfamily, same_columns);
}

/* Attach an index to a parent, or detach it from that.  Does nothing if there is no parent. */
static void
set_attached(Relation index, Oid parent, bool attached)
{
	if (!OidIsValid(parent))
		return;
	IndexSetParentIndex(index, attached ? parent : InvalidOid);
	if (OidIsValid(constraint_of(parent)))
		ConstraintSetParentConstraint(constraint_of(RelationGetRelid(index)),
									  attached ? constraint_of(parent) : InvalidOid,
									  index->rd_index->indrelid);
	CommandCounterIncrement();
}

static void
attach_instead(Relation table, Oid wanted_id, Oid parent)
{
	Oid taken_id = index_get_partition(table, parent);
	Oid other_parent =
		get_rel_relispartition(wanted_id) ? get_partition_parent(wanted_id, true) : InvalidOid;
	Relation wanted;
	Relation taken;

	if (taken_id == wanted_id || !attached_just_now(taken_id) ||
		(OidIsValid(other_parent) && !attached_just_now(wanted_id)))
		return;
	wanted = index_open(wanted_id, ShareUpdateExclusiveLock);
	taken = index_open(taken_id, ShareUpdateExclusiveLock);
	if (wanted->rd_index->indisvalid && are_equivalent(table, wanted, taken) &&
		can_serve(wanted, parent) && can_serve(taken, other_parent))
	{
		set_attached(taken, parent, false);
		set_attached(wanted, other_parent, false);
		set_attached(wanted, parent, true);
		set_attached(taken, other_parent, true);
	}
	index_close(wanted, NoLock);
	index_close(taken, NoLock);
}

static void
build_instead(Relation table, Oid parent_id, const char *name)
{
	Oid taken_id = index_get_partition(table, parent_id);
	Relation taken;
	Relation parent;
	Relation above;
	IndexStmt *copy;
	Oid constraint;

	if (!attached_just_now(taken_id) || shape_is_new(RelationRelationId, taken_id))
		return;
	taken = index_open(taken_id, ShareUpdateExclusiveLock);
	set_attached(taken, parent_id, false);
	index_close(taken, NoLock);

	parent = index_open(parent_id, AccessShareLock);
	above = relation_open(parent->rd_index->indrelid, AccessShareLock);
	copy = generateClonedIndexStmt(
		NULL, parent, compat_map_by_name(RelationGetDescr(table), RelationGetDescr(above)),
		&constraint);
	relation_close(above, NoLock);
	index_close(parent, NoLock);
	if (!OidIsValid(get_relname_relid(name, RelationGetNamespace(table))))
		copy->idxname = pstrdup(name);
	compat_define_partition_index(RelationGetRelid(table), copy, parent_id, constraint);
	CommandCounterIncrement();
}

List *
attached_adopt(const Applier *applier, List *indexes)
{
	List *tables = NIL;

	foreach_ptr (const AttachedIndex, attached, indexes)
	{
		QualifiedName name = judge_mapped_table(applier->rules, attached->table);
		Oid relid = get_relname_relid(name.name, get_namespace_oid(name.schema, true));
		Relation table;
		Oid wanted;
		Oid parent;

		if (!get_rel_relispartition(relid))
			continue;
		wanted = index_named(relid, attached->name);
		parent = index_named(get_partition_parent(relid, true), attached->parent);
		if (!OidIsValid(parent))
			continue;
		table = relation_open(relid, AccessShareLock);

		/* Under another table name, the wanted index may be here under another name too. */
		if (OidIsValid(wanted))
			attach_instead(table, wanted, parent);
		else if (strcmp(name.name, attached->table->name.name) == 0)
			build_instead(table, parent, attached->name);
		relation_close(table, NoLock);
		if (tables == NIL || llast_oid(tables) != relid)
			tables = lappend_oid(tables, relid);
	}
	return attached_indexes(tables, InvalidCommandId);
}
