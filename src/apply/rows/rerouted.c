/*
 * rerouted.c
 *		Partitioned tables whose rows lie in other partitions than on the source.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "apply/rows/rerouted.h"
#include "store/catalog.h"

/* This is asked often and the answer is mostly none, so it is read without SQL. */
static List *
marked_tables(void)
{
	List *marked = NIL;
	Relation catalog;
	SysScanDesc scan;
	HeapTuple tuple;

	if (!catalog_is_current())
		return NIL;
	catalog = table_open(catalog_table("rerouted_table"), AccessShareLock);
	scan = systable_beginscan(catalog, InvalidOid, false, SnapshotSelf, 0, NULL);
	while ((tuple = systable_getnext(scan)) != NULL)
		if (get_rel_relkind(*(Oid *) GETSTRUCT(tuple)) == RELKIND_PARTITIONED_TABLE)
			marked = lappend_oid(marked, *(Oid *) GETSTRUCT(tuple));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return marked;
}

Oid
rerouted_ancestor(Oid relid)
{
	List *marked = get_rel_relispartition(relid) ? marked_tables() : NIL;

	foreach_oid (ancestor, marked != NIL ? get_partition_ancestors(relid) : NIL)
		if (list_member_oid(marked, ancestor))
			relid = ancestor;
	return relid;
}

bool
rerouted_mark(Oid relid)
{
	const char *id = psprintf("%u", relid);

	Assert(!InSecurityRestrictedOperation());
	if (!catalog_is_current())
		return false;
	catalog_execute(
		"DELETE FROM ddlgate.rerouted_table WHERE relation::oid NOT IN (SELECT oid FROM pg_class);"
		"INSERT INTO ddlgate.rerouted_table VALUES ($1::oid) ON CONFLICT DO NOTHING",
		1, &id);
	return true;
}

/* Rows that came by a dump are in their places before any streamed row can show a difference. */
void
rerouted_mark_enum_hashes(void)
{
	if (catalog_is_current())
		catalog_execute(
			"INSERT INTO ddlgate.rerouted_table SELECT partrelid FROM pg_partitioned_table"
			" WHERE partstrat = 'h' AND partclass::oid[] && ARRAY("
			"   SELECT oid FROM pg_opclass WHERE opcintype = 'anyenum'::regtype)"
			" AND partrelid NOT IN (SELECT relation::oid FROM ddlgate.rerouted_table)"
			" AND EXISTS (SELECT FROM pg_partition_tree(partrelid) WHERE pg_relation_size(relid) > 0)",
			0, NULL);
}

static void
unmark(Oid relid)
{
	const char *id = psprintf("%u", relid);

	Assert(!InSecurityRestrictedOperation());
	catalog_execute("DELETE FROM ddlgate.rerouted_table WHERE relation = $1::oid", 1, &id);
}

List *
rerouted_partitions(void)
{
	List *families = NIL;

	/* Each list starts with the marked table. */
	foreach_oid (relid, marked_tables())
		families = lappend(families, find_all_inheritors(relid, NoLock, NULL));
	return families;
}

static void
refuse(Oid parent, const char *action)
{
	const char *name = quote_qualified_identifier(get_namespace_name(get_rel_namespace(parent)),
												  get_rel_name(parent));

	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("a partition of table %s cannot be %s alone", name, action),
		errdetail("The table's rows are in other partitions than on the source."),
		errhint(
			"Do it by hand, skip it, and call ddlgate.reload_table() for the tables that it concerns."));
}

static List *
holding_rows(List *tables)
{
	List *leaves = NIL;

	foreach_oid (relid, tables)
		if (get_rel_relkind(relid) == RELKIND_RELATION)
			leaves = lappend_oid(leaves, relid);
	return leaves;
}

void
rerouted_check_truncate(List *truncated)
{
	foreach_ptr (List, family, rerouted_partitions())
	{
		List *leaves = holding_rows(family);
		int spared = list_length(list_difference_oid(leaves, truncated));

		if (spared > 0 && spared < list_length(leaves))
			refuse(linitial_oid(family), "truncated");
		if (spared == 0)
			unmark(linitial_oid(family));
	}
}

void
rerouted_check_partitions(List *before)
{
	foreach_ptr (List, family, before)
	{
		List *now = get_rel_relkind(linitial_oid(family))
						? find_all_inheritors(linitial_oid(family), NoLock, NULL)
						: family;

		if (list_difference_oid(family, now) != NIL)
			refuse(linitial_oid(family), "dropped or detached");
	}
}

void
rerouted_check_detach(Oid partition)
{
	Oid marked = rerouted_ancestor(partition);

	if (marked != partition)
		refuse(marked, "dropped or detached");
}
