/*
 * follow_up.c
 *		The replica identities that a statement may have made wrong, which are reviewed after it.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"

#include "capture/follow_up.h"
#include "ddl/clauses.h"
#include "publish/identity.h"

/* A partition that no rule names follows its ancestors. */
static bool
moves_partitions(const Frame *frame)
{
	return frame->kind == T_RenameStmt || frame->kind == T_AlterObjectSchemaStmt ||
		   ddl_subcommand(frame->tree, AT_AttachPartition) ||
		   ddl_subcommand(frame->tree, AT_DetachPartition) ||
		   ddl_subcommand(frame->tree, AT_DetachPartitionFinalize);
}

/* The tables whose key or place in the rules may have changed, each once. */
static List *
tables_behind(const Frame *frame, List *touched)
{
	List *tables = NIL;

	list_sort(touched, list_oid_cmp);
	list_deduplicate_oid(touched);
	foreach_oid (relid, touched)
	{
		char kind = get_rel_relkind(relid);

		if (kind == RELKIND_INDEX)
			relid = IndexGetRelation(relid, false);
		if (kind == RELKIND_PARTITIONED_TABLE && moves_partitions(frame))
			tables = list_concat(tables, find_all_inheritors(relid, NoLock, NULL));
		else if (kind == '\0' || (get_rel_relkind(relid) == RELKIND_RELATION &&
								  get_rel_persistence(relid) != RELPERSISTENCE_TEMP))
			tables = lappend_oid(tables, relid);
	}
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	return tables;
}

/* Whether tables that it does not touch may have come into capture, or left it. */
static bool
moves_other_tables(const Frame *frame)
{
	return frame->kind == T_AlterExtensionStmt || frame->kind == T_AlterExtensionContentsStmt ||
		   (frame->kind == T_RenameStmt &&
			((RenameStmt *) frame->tree)->renameType == OBJECT_SCHEMA);
}

void
follow_up_identities(const Frame *frame)
{
	List *touched = list_copy(frame->touched);

	/* Only a constraint or ALTER TABLE makes an index a table's key. */
	if (frame->kind == T_IndexStmt)
		return;
	if (moves_other_tables(frame))
		identity_review_all();
	if (ddl_subcommand(frame->tree, AT_ReplicaIdentity))
	{
		Oid relid = RangeVarGetRelid(((AlterTableStmt *) frame->tree)->relation, NoLock, true);

		identity_forget(relid);
		touched = lappend_oid(touched, relid);
	}

	if (ddl_subcommand(frame->tree, AT_DisableTrigAll) ||
		ddl_subcommand(frame->tree, AT_EnableTrigAll))
	{
		Oid relid = RangeVarGetRelid(((AlterTableStmt *) frame->tree)->relation, NoLock, true);

		touched = list_concat(touched,
							  OidIsValid(relid) ? find_all_inheritors(relid, NoLock, NULL) : NIL);
	}
	identity_review(tables_behind(frame, touched));
}
