/*
 * ddl_concurrent.c
 *		Commands that commit on their own, or cannot share a transaction.
 *
 * Such a command's last transaction also commits the stream position, so after a crash it is
 * either done or to be repeated.  DROP INDEX can simply be repeated, and a pending DETACH is
 * finalized.  CREATE INDEX leaves an invalid index, which is known by an intent row that was
 * committed in the same transaction as its catalog entry.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "apply/ddl/ddl_job.h"
#include "apply/rows/rerouted.h"
#include "ddl/clauses.h"
#include "store/catalog.h"

static AlterTableCmd *
detach_command(const Node *tree)
{
	AlterTableCmd *finalize = ddl_subcommand(tree, AT_DetachPartitionFinalize);

	return finalize ? finalize : ddl_subcommand(tree, AT_DetachPartition);
}

/* FINALIZE may be the first that is heard of a detach, if the source is of an older release. */
void
concurrent_plan(DdlJob *job)
{
	bool first = !job->applier->txn.has_changes && !job->applier->link.loading &&
				 !job->record->begins_detach;

	job->commits = first && (ddl_is_concurrent(job->tree) ||
							 ddl_subcommand(job->tree, AT_DetachPartitionFinalize));
	job->top_level =
		job->commits || IsA(job->tree, CreateTableSpaceStmt) || IsA(job->tree, DropTableSpaceStmt);
}

static void
restart_transaction(void)
{
	MemoryContext context = CurrentMemoryContext;

	CommitTransactionCommand();
	StartTransactionCommand();
	MemoryContextSwitchTo(context);
}

static void
clear_intent(const char *process)
{
	List *leftovers;

	PushActiveSnapshot(GetTransactionSnapshot());
	leftovers =
		catalog_query("SELECT indexrelid::text FROM ddlgate.index_intent intent, pg_index"
					  " JOIN pg_class c ON c.oid = indexrelid"
					  " WHERE process = $1::name AND NOT indisvalid AND c.xmin = intent.xmin",
					  1, &process);
	foreach_ptr (const QueryRow, leftover, leftovers)
	{
		ObjectAddress index;

		ObjectAddressSet(index, RelationRelationId, column_oid(leftover, "indexrelid"));
		performDeletion(&index, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	}
	(void) catalog_execute("DELETE FROM ddlgate.index_intent WHERE process = $1::name", 1,
						   &process);
	PopActiveSnapshot();
}

/* DROP INDEX CONCURRENTLY wants a transaction that has written nothing, not even our mark. */
void
concurrent_begin(const DdlJob *job)
{
	const char *process = job->applier->name;

	if (!job->commits)
		return;
	clear_intent(process);
	restart_transaction();
	if (!IsA(job->tree, IndexStmt))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	(void) catalog_execute("INSERT INTO ddlgate.index_intent VALUES ($1::name)", 1, &process);
	PopActiveSnapshot();
}

void
concurrent_end(const DdlJob *job, bool succeeded)
{
	if (!job->commits)
		return;
	clear_intent(job->applier->name);
	if (!succeeded)
		restart_transaction();
}

static void
adjust_detach(const DdlJob *job, AlterTableCmd *command)
{
	PartitionCmd *detach = castNode(PartitionCmd, command->def);
	Oid partition = RangeVarGetRelid(detach->name, NoLock, true);
	bool pending = get_rel_relispartition(partition) && PartitionHasPendingDetach(partition);

	rerouted_check_detach(partition);
	command->subtype = pending ? AT_DetachPartitionFinalize : AT_DetachPartition;
	detach->concurrent = job->commits && !pending;
}

/* One that does not come first in its transaction is run without CONCURRENTLY. */
void
concurrent_adjust(const DdlJob *job, Node *tree)
{
	if (IsA(tree, IndexStmt))
		((IndexStmt *) tree)->concurrent = job->commits;
	else if (IsA(tree, DropStmt))
		((DropStmt *) tree)->concurrent = job->commits;
	else if (detach_command(tree))
		adjust_detach(job, detach_command(tree));
}
