/*
 * indexes.c
 *		Invalid indexes, and the choice of a clustering index.
 *
 * A failed CREATE INDEX CONCURRENTLY is never sent, but leaves an invalid index on the source.
 * Later statements may name it, and whatever rebuilds it makes it valid, at which point the target
 * needs it after all.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "capture/indexes.h"

/* A partitioned index is invalid until its last partition is attached, and is sent regardless. */
static bool
is_invalid(Oid index)
{
	return get_rel_relkind(index) == RELKIND_INDEX && !get_index_isvalid(index);
}

static Oid
find_relation(const QualifiedName *name)
{
	if (name->schema == NULL || name->name == NULL)
		return InvalidOid;
	return get_relname_relid(name->name, get_namespace_oid(name->schema, true));
}

/* An invalid index is remembered by name, because a rebuild can replace the index with another. */
void
indexes_watch_one(Frame *frame, Oid index)
{
	QualifiedName *name;
	ListCell *cell;

	if (!is_invalid(index))
		return;
	foreach (cell, frame->invalid_indexes)
		if (find_relation(lfirst(cell)) == index)
			return;
	name = palloc(sizeof(QualifiedName));
	name->schema = get_namespace_name(get_rel_namespace(index));
	name->name = get_rel_name(index);
	frame->invalid_indexes = lappend(frame->invalid_indexes, name);
}

/* Watch the invalid indexes of one table, or with InvalidOid those of all. */
void
indexes_watch(Frame *frame, Oid table)
{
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

		if (!index->indisvalid)
			indexes_watch_one(frame, index->indexrelid);
	}
	systable_endscan(scan);
	table_close(pg_index, AccessShareLock);
}

bool
indexes_names_invalid(const DdlStatement *statement)
{
	ListCell *cell;

	foreach (cell, statement->objects)
	{
		const DdlObject *object = lfirst(cell);

		if (strcmp(object->optype, "CREATE") != 0 && is_invalid(find_relation(&object->name)))
			return true;
	}
	return false;
}

static void
publish_revived(Oid index)
{
	const char *definition = pg_get_indexdef_string(index);
	const char *name = strstr(definition, "INDEX ") + strlen("INDEX ");

	/* After a failed DROP INDEX CONCURRENTLY the target still has it. */
	publish_composed(psprintf("%.*sIF NOT EXISTS %s", (int) (name - definition), definition, name),
					 IndexGetRelation(index, false), false);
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
	ListCell *cell;

	foreach (cell, frame->invalid_indexes)
	{
		Oid index = find_relation(lfirst(cell));

		if (get_rel_relkind(index) == RELKIND_INDEX && get_index_isvalid(index))
			publish_revived(index);
	}
	if (frame->kind == T_ClusterStmt && ((ClusterStmt *) frame->tree)->indexname)
		publish_clustering((ClusterStmt *) frame->tree);
}
