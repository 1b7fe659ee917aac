/*
 * ddl_detach.c
 *		The first step of DETACH PARTITION CONCURRENTLY, which leaves the detach pending.
 *
 * While it is pending, TRUNCATE and ALTER TABLE on the parent pass the partition over, so both ends
 * must be pending alike.  The server's command cannot stop after that step, and would commit it
 * without the stream position.  So the catalogs are changed here, under the locks that the command
 * takes, in whatever transaction is open.  The record of the second step is run as FINALIZE.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "commands/cluster.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"

#include "apply/ddl/ddl_detach.h"
#include "apply/rows/rerouted.h"
#include "ddl/clauses.h"
#include "publish/identity.h"
#include "util/catalog_rows.h"
#include "util/compat.h"
#include "util/subtransaction.h"

static void
set_pending(HeapTuple row, bool pending)
{
	Relation pg_inherits = table_open(InheritsRelationId, RowExclusiveLock);
	Form_pg_inherits link = (Form_pg_inherits) GETSTRUCT(row);

	link->inhdetachpending = pending;
	CatalogTupleUpdate(pg_inherits, &row->t_self, row);
	table_close(pg_inherits, RowExclusiveLock);
	CacheInvalidateRelcacheByRelid(link->inhparent);
}

static void
mark_pending(Relation parent, Relation partition)
{
	HeapTuple own = NULL;

	foreach_ptr (HeapTupleData, row,
				 catalog_rows(InheritsRelationId, InheritsParentIndexId, Anum_pg_inherits_inhparent,
							  RelationGetRelid(parent)))
	{
		Form_pg_inherits link = (Form_pg_inherits) GETSTRUCT(row);

		if (link->inhdetachpending)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("table \"%s\" is still waiting to detach partition \"%s\"",
						   RelationGetRelationName(parent), get_rel_name(link->inhrelid)),
					errhint("Finalize that detach on the target."));
		if (link->inhrelid == RelationGetRelid(partition))
			own = row;
	}
	if (own == NULL || !partition->rd_rel->relispartition)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table \"%s\" has no partition \"%s\"", RelationGetRelationName(parent),
					   RelationGetRelationName(partition)));
	set_pending(own, true);
}

List *
detach_suspend(void)
{
	List *partitions = NIL;

	foreach_ptr (HeapTupleData, row, catalog_rows(InheritsRelationId, InvalidOid, 0, InvalidOid))
	{
		if (!((Form_pg_inherits) GETSTRUCT(row))->inhdetachpending)
			continue;
		partitions = lappend_oid(partitions, ((Form_pg_inherits) GETSTRUCT(row))->inhrelid);
		set_pending(row, false);
	}
	CommandCounterIncrement();
	return partitions;
}

static void
take_id(const void *argument)
{
	(void) GetCurrentTransactionId();
}

void
detach_resume(List *partitions)
{
	if (partitions == NIL)
		return;
	foreach_oid (partition, partitions)
		foreach_ptr (HeapTupleData, row,
					 catalog_rows(InheritsRelationId, InheritsRelidSeqnoIndexId,
								  Anum_pg_inherits_inhrelid, partition))
			set_pending(row, true);
	CommandCounterIncrement();

	/* Until a later id has ended, snapshots take this transaction for running, and reach them. */
	(void) subtransaction_look(take_id, NULL);
}

/* Rows of the target's own may refer to the partition's, and FINALIZE does not look for them. */
static void
check_unreferenced(Relation partition)
{
	foreach_ptr (HeapTupleData, row,
				 catalog_rows(ConstraintRelationId, InvalidOid, Anum_pg_constraint_confrelid,
							  RelationGetRelid(partition)))
	{
		Form_pg_constraint foreign_key = (Form_pg_constraint) GETSTRUCT(row);
		Trigger trigger = {.tgname = NameStr(foreign_key->conname),
						   .tgconstrrelid = foreign_key->confrelid,
						   .tgconstraint = foreign_key->oid};
		Relation referring;

		if (!OidIsValid(foreign_key->conparentid))
			continue;
		referring = table_open(foreign_key->conrelid, ShareLock);
		RI_PartitionRemove_Check(&trigger, referring, partition);
		table_close(referring, NoLock);
	}
}

/* The rows are known to satisfy the bound.  name is NULL at the top, and then is inherited. */
static void
add_check(Relation table, List *bound, char *name)
{
	Constraint *check = makeNode(Constraint);
	List *added;

	check->contype = CONSTR_CHECK;
	check->conname = name;
	check->cooked_expr = nodeToString(make_ands_explicit(bound));
	check->initially_valid = check->skip_validation = true;
	compat_set_enforced(check);
	added =
		AddRelationNewConstraints(table, NIL, list_make1(check), true, name == NULL, true, NULL);
	CommandCounterIncrement();

	/* One that was merged with an equal constraint is on the partitions below already. */
	if (added == NIL)
		return;
	foreach_oid (child_id,
				 find_inheritance_children(RelationGetRelid(table), ShareUpdateExclusiveLock))
	{
		Relation child = table_open(child_id, NoLock);

		add_check(child, map_partition_varattnos(bound, 1, child, table),
				  ((CookedConstraint *) linitial(added))->name);
		table_close(child, NoLock);
	}
}

void
detach_begin(const Node *tree, bool adds_check, bool loading)
{
	const AlterTableStmt *alter = (const AlterTableStmt *) tree;
	const AlterTableCmd *command = ddl_subcommand(tree, AT_DetachPartition);
	Relation parent;
	Relation partition;
	Oid relid;

	Assert(InLocalUserIdChange());
	if (command == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the first step of a concurrent detach has become another statement"),
				errhint("Check the DDLSUBST rules."));
	relid = RangeVarGetRelidExtended(alter->relation, ShareUpdateExclusiveLock,
									 alter->missing_ok ? RVR_MISSING_OK : 0,
									 RangeVarCallbackOwnsRelation, NULL);
	if (!OidIsValid(relid))
		return;
	parent = table_open(relid, NoLock);

	/* What a load finds may have got its default partition after the detach began. */
	if (!loading && OidIsValid(get_default_partition_oid(relid)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" has a default partition, which rules out a concurrent detach",
					   RelationGetRelationName(parent)));
	partition = table_openrv(castNode(PartitionCmd, command->def)->name, ShareUpdateExclusiveLock);
	rerouted_check_detach(RelationGetRelid(partition));
	mark_pending(parent, partition);
	if (!loading)
		check_unreferenced(partition);
	if (adds_check)
		add_check(
			partition,
			(List *) eval_const_expressions(NULL, (Node *) RelationGetPartitionQual(partition)),
			NULL);
	table_close(partition, NoLock);
	table_close(parent, NoLock);
}

bool
detach_forbids(const Node *tree)
{
	const AlterTableStmt *alter = (const AlterTableStmt *) tree;
	Oid relid;

	if (!(ddl_subcommand(tree, AT_ClusterOn) || ddl_subcommand(tree, AT_ReplicaIdentity)) ||
		list_length(alter->cmds) != 1)
		return false;
	relid = RangeVarGetRelid(alter->relation, NoLock, true);
	return get_rel_relispartition(relid) && PartitionHasPendingDetach(relid);
}

/* Make one of a table's indexes its replica identity, or none of them. */
static void
mark_identity_index(Relation table, Oid chosen)
{
	Relation pg_index = table_open(IndexRelationId, RowExclusiveLock);

	foreach_ptr (HeapTupleData, tuple,
				 catalog_rows(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid,
							  RelationGetRelid(table)))
	{
		Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);

		if (index->indisreplident == (index->indexrelid == chosen))
			continue;
		index->indisreplident = !index->indisreplident;
		CatalogTupleUpdate(pg_index, &tuple->t_self, tuple);
	}
	table_close(pg_index, RowExclusiveLock);
}

void
detach_alter_anyway(const Node *tree)
{
	const AlterTableStmt *alter = (const AlterTableStmt *) tree;
	const AlterTableCmd *command = linitial(alter->cmds);
	const ReplicaIdentityStmt *identity = (const ReplicaIdentityStmt *) command->def;
	const char *name = identity ? identity->name : command->name;
	LOCKMODE mode = AlterTableGetLockLevel(alter->cmds);
	Relation table = table_open(
		RangeVarGetRelidExtended(alter->relation, mode, 0, RangeVarCallbackOwnsRelation, NULL),
		NoLock);
	Oid index = name ? get_relname_relid(name, RelationGetNamespace(table)) : InvalidOid;

	Assert(InLocalUserIdChange());
	if (name && IndexGetRelation(index, true) != RelationGetRelid(table))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("table \"%s\" has no index \"%s\"", RelationGetRelationName(table), name));
	if (identity)
	{
		mark_identity_index(table, index);
		identity_set(RelationGetRelid(table), identity->identity_type);
	}
	else
	{
		check_index_is_clusterable(table, index, mode);
		mark_index_clustered(table, index, false);
	}
	table_close(table, NoLock);
}
