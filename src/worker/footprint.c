/*
 * footprint.c
 *		The tables that a lane's group has read and written.
 *
 * A trigger or an expression may look for a row that an earlier group has yet to commit, and miss
 *it in silence.  Nothing says beforehand what such code reads, so the executor is watched.  The
 *lane asks before it commits whether it has read a table that those groups wrote.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "executor/executor.h"
#include "storage/lockdefs.h"
#include "utils/lsyscache.h"

#include "store/catalog.h"
#include "worker/footprint.h"

static ExecutorStart_hook_type next_executor_start;
static Footprint *watched;

static void
note(const Footprint *footprint, List **tables, Oid relid)
{
	List *ancestors = get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL;
	MemoryContext caller = MemoryContextSwitchTo(footprint->context);

	*tables = list_append_unique_oid(*tables, ancestors != NIL ? llast_oid(ancestors) : relid);
	MemoryContextSwitchTo(caller);
}

void
footprint_note_write(Footprint *footprint, Oid relid)
{
	note(footprint, &footprint->written, relid);
}

/* The place in the range table of a table that the plan only adds rows to; else 0. */
static int
blindly_filled(const PlannedStmt *plan)
{
	const ModifyTable *top = (const ModifyTable *) plan->planTree;

	return IsA(top, ModifyTable) && top->operation == CMD_INSERT &&
				   top->onConflictAction == ONCONFLICT_NONE
			   ? (int) top->nominalRelation
			   : 0;
}

static void
watch_query(QueryDesc *query, int flags)
{
	int filled = blindly_filled(query->plannedstmt);

	foreach_ptr (const RangeTblEntry, entry, query->plannedstmt->rtable)
	{
		if (entry->rtekind != RTE_RELATION || get_rel_namespace(entry->relid) == catalog_schema())
			continue;
		if (foreach_current_index(entry) + 1 != filled)
			note(watched, &watched->read, entry->relid);
		if (entry->rellockmode == RowExclusiveLock)
			note(watched, &watched->written, entry->relid);
	}
	next_executor_start(query, flags);
}

void
footprint_watch(Footprint *footprint)
{
	Assert(watched == NULL);
	watched = footprint;
	next_executor_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = watch_query;
}
