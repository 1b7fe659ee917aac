/*
 * indexes.c
 *		Invalid indexes, and the choice of a clustering index.
 *
 * A failed CREATE INDEX CONCURRENTLY is never sent, but leaves an invalid index on the source.
 * Later statements may name it, and whatever rebuilds it makes it valid, at which point the target
 * needs it after all.  It also does when a partitioned index adopts it, or it would build another.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "capture/indexes.h"
#include "ddl/clauses.h"
#include "publish/attached.h"
#include "publish/session.h"

/* A partitioned index is invalid until its last partition is attached, and is sent regardless. */
static bool
is_invalid(Oid index)
{
	return get_rel_relkind(index) == RELKIND_INDEX && !get_index_isvalid(index);
}

/* An invalid index is remembered by name, because a rebuild can replace the index with another. */
void
indexes_watch_one(Frame *frame, Oid index)
{
	QualifiedName *name;

	if (!is_invalid(index))
		return;
	foreach_ptr (QualifiedName, watched, frame->invalid_indexes)
		if (relation_named(*watched) == index)
			return;
	name = palloc(sizeof(QualifiedName));
	name->schema = get_namespace_name(get_rel_namespace(index));
	name->name = get_rel_name(index);
	frame->invalid_indexes = lappend(frame->invalid_indexes, name);
}

/* The invalid indexes of one table, or with InvalidOid those of all. */
static List *
invalid_indexes(Oid table)
{
	List *invalid = NIL;
	Relation pg_index = table_open(IndexRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_index_indrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	scan = systable_beginscan(pg_index, IndexIndrelidIndexId, OidIsValid(table), NULL,
							  OidIsValid(table) ? 1 : 0, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);

		if (!index->indisvalid && is_invalid(index->indexrelid))
			invalid = lappend_oid(invalid, index->indexrelid);
	}
	systable_endscan(scan);
	table_close(pg_index, AccessShareLock);
	return invalid;
}

void
indexes_watch(Frame *frame, Oid table)
{
	List *invalid = invalid_indexes(table);

	foreach_oid (index, invalid)
		indexes_watch_one(frame, index);
}

/* The table whose partitions' indexes, or whose own, the statement may attach; or NULL. */
static const RangeVar *
adopting_from(const Node *tree)
{
	const AlterTableCmd *attach = ddl_subcommand(tree, AT_AttachPartition);

	if (attach)
		return castNode(PartitionCmd, attach->def)->name;
	return IsA(tree, IndexStmt) && !ddl_is_concurrent(tree) ? ((const IndexStmt *) tree)->relation
															: NULL;
}

void
indexes_watch_partitions(Frame *frame)
{
	const RangeVar *name = adopting_from(frame->tree);
	Oid relid = name ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
	List *tables = NIL;

	/* ALTER INDEX ... ATTACH PARTITION names the index itself. */
	if (is_invalid(relid))
		frame->adoptable_indexes = list_make1_oid(relid);
	else if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ||
			 (OidIsValid(relid) && frame->kind == T_AlterTableStmt))
		tables = find_all_inheritors(relid, NoLock, NULL);
	foreach_oid (table, tables)
	{
		List *invalid = invalid_indexes(table);

		foreach_oid (index, invalid)
			if (!get_rel_relispartition(index))
				frame->adoptable_indexes = lappend_oid(frame->adoptable_indexes, index);
	}
}

bool
indexes_names_invalid(const DdlStatement *statement)
{
	foreach_ptr (const DdlObject, object, statement->objects)
	{
		if (strcmp(object->optype, "CREATE") != 0 && is_invalid(relation_named(object->name)))
			return true;
	}
	return false;
}

char *
indexes_definition(Oid index)
{
	int nest_level = session_write_portably();
	char *definition = pg_get_indexdef_string(index);

	AtEOXact_GUC(false, nest_level);
	return definition;
}

static void
publish_revived(Oid index)
{
	const char *definition = indexes_definition(index);
	const char *name = strstr(definition, "INDEX ") + strlen("INDEX ");

	/* After a failed DROP INDEX CONCURRENTLY the target still has it. */
	publish_composed(psprintf("%.*sIF NOT EXISTS %s", (int) (name - definition), definition, name),
					 IndexGetRelation(index, false), false);
}

void
indexes_publish_adopted(const Frame *frame)
{
	foreach_oid (index, frame->adoptable_indexes)
	{
		/* One that was passed over would be adopted by a target that still has it. */
		if (get_rel_relispartition(index))
			publish_revived(index);
		else if (frame->kind == T_AlterTableStmt)
			publish_composed(
				psprintf("DROP INDEX IF EXISTS %s",
						 quote_qualified_identifier(get_namespace_name(get_rel_namespace(index)),
													get_rel_name(index))),
				IndexGetRelation(index, false), true);
	}
}

List *
indexes_attached(const Frame *frame)
{
	const RangeVar *name = adopting_from(frame->tree);
	Oid relid;

	if (ddl_subcommand(frame->tree, AT_AddConstraint) ||
		ddl_subcommand(frame->tree, AT_AlterColumnType))
		name = ((const AlterTableStmt *) frame->tree)->relation;
	relid = name ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE &&
		!ddl_subcommand(frame->tree, AT_AttachPartition))
		return NIL;
	return OidIsValid(relid)
			   ? attached_indexes(find_all_inheritors(relid, NoLock, NULL), frame->first_command)
			   : NIL;
}

/* CLUSTER is not replicated, but its choice of index is. */
static void
publish_clustering(const ClusterStmt *cluster)
{
	Oid table = RangeVarGetRelid(cluster->relation, NoLock, true);
	Oid schema = get_rel_namespace(table);
	Oid index = get_relname_relid(cluster->indexname, schema);

	if (OidIsValid(index) && get_index_isclustered(index))
		publish_composed(
			psprintf("ALTER TABLE ONLY %s CLUSTER ON %s",
					 quote_qualified_identifier(get_namespace_name(schema), get_rel_name(table)),
					 quote_identifier(cluster->indexname)),
			table, false);
}

void
indexes_finish(const Frame *frame)
{
	foreach_ptr (QualifiedName, name, frame->invalid_indexes)
	{
		Oid index = relation_named(*name);

		if (get_rel_relkind(index) == RELKIND_INDEX && get_index_isvalid(index))
			publish_revived(index);
	}
	if (frame->kind == T_ClusterStmt && ((ClusterStmt *) frame->tree)->indexname)
		publish_clustering((ClusterStmt *) frame->tree);
}
