/*
 * row_contents.c
 *		The rows that a target table holds.
 *
 * These go through the table's access method, not SQL, which would have a superuser plan with the
 * owner's expressions.  TRUNCATE would block readers, and refuse a table that others refer to.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/objectaddress.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "apply/rows/rerouted.h"
#include "apply/rows/row_contents.h"
#include "ddl/statement.h"
#include "store/catalog.h"
#include "store/user_rows.h"

/* Stops at the first row, unless it is to delete them.  With a column, nulls there do not count. */
static bool
visit_rows(Relation table, AttrNumber column, bool delete, WaitHook hook)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan(table, snapshot, 0, NULL);
	TupleTableSlot *row = table_slot_create(table, NULL);
	bool found = false;

	PushActiveSnapshot(snapshot);
	while ((delete || !found) && table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		CHECK_FOR_INTERRUPTS();
		found = column == InvalidAttrNumber || !slot_attisnull(row, column);
		if (hook.call)
			hook.call(hook.argument);
		if (delete)
			simple_table_tuple_delete(table, &row->tts_tid, snapshot);
	}
	PopActiveSnapshot();
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	return found;
}

static bool
visit_table(Oid relid, bool delete, WaitHook hook)
{
	LOCKMODE lock = delete ? ExclusiveLock : AccessShareLock;
	Relation table = table_open(relid, lock);
	const char *condition = relation_user_rows(relid);
	bool found = false;

	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
	{
		List *partitions = find_inheritance_children(relid, NoLock);

		foreach_oid (partition, partitions)
			found |= visit_table(partition, delete, hook);
	}
	else if (condition && condition[0])
		found = catalog_execute(psprintf("%s FROM ONLY %s %s", delete ? "DELETE" : "SELECT",
										 relation_label(ddl_source_table(relid)->name), condition),
								0, NULL) > 0;
	else if (table->rd_rel->relkind == RELKIND_RELATION)
		found = visit_rows(table, InvalidAttrNumber, delete, hook);
	table_close(table, delete ? NoLock : lock);
	return found;
}

bool
contents_exist(Oid relid)
{
	return visit_table(relid, false, (WaitHook){0});
}

bool
contents_fill(Oid relid, AttrNumber column)
{
	Relation table = table_open(relid, AccessShareLock);
	bool found = visit_rows(table, column, false, (WaitHook){0});

	table_close(table, AccessShareLock);
	return found;
}

bool
contents_delete(Oid relid, WaitHook hook)
{
	bool found = visit_table(relid, true, hook);

	CommandCounterIncrement();
	return found;
}

void
contents_require_deletable(const Applier *applier, Oid relid)
{
	if (OidIsValid(applier->run_as) && contents_exist(relid) &&
		pg_class_aclcheck(relid, applier->run_as, ACL_DELETE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(get_rel_relkind(relid)),
					   get_rel_name(relid));
}

/* The partitions of a rerouted table hold each other's rows, so they count as that table. */
List *
contents_lineage(Oid relid)
{
	if (!OidIsValid(relid))
		return NIL;
	relid = rerouted_ancestor(relid);
	return lcons_oid(relid, get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL);
}

bool
contents_overlap(const List *lineage, const List *other)
{
	return lineage != NIL && other != NIL &&
		   (list_member_oid(lineage, linitial_oid(other)) ||
			list_member_oid(other, linitial_oid(lineage)));
}
