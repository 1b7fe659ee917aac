/*
 * rows.c
 *		Applying row changes.
 *
 * A change is checked against its table's description and rules here, and then goes down:
 *
 *	row_table	 the source's tables, and the target that each has
 *	row_binding	 its values as a row of the target's (row_projection, row_pairing, row_value)
 *	row_change	 what to do about it (row_rights for run_as)
 *	row_route	 which partition, and row_find which row
 *	row_write	 triggers, constraints, storage and indexes (row_triggers, row_recheck)
 *
 * Tables are left open from one change to the next.  A careful replay instead gives each change a
 * subtransaction, in which they are opened and closed.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "apply/heap/row_recheck.h"
#include "apply/heap/row_role.h"
#include "apply/heap/row_triggers.h"
#include "apply/heap/row_write.h"
#include "apply/rows/refill_spool.h"
#include "apply/rows/rerouted.h"
#include "apply/rows/row_change.h"
#include "apply/rows/row_error.h"
#include "apply/rows/row_truncate.h"
#include "apply/rows/rows.h"
#include "shmem/stats.h"
#include "store/catalog.h"

/* Bounds the memory of a transaction that writes to very many. */
#define MOST_OPEN_TABLES 500

typedef struct TableChange
{
	RowTable *table;
	const RowChange *change;
} TableChange;

typedef struct TablesTruncate
{
	List *tables; /* of RowTable */
	bool restart_identity;
} TablesTruncate;

static const char *const optypes[] = {[ROW_INSERT] = "INSERT",
									  [ROW_UPDATE] = "UPDATE",
									  [ROW_DELETE] = "DELETE",
									  [ROW_REWRITE] = "INSERT"};
static const Counter counters[] = {
	[ROW_INSERT] = COUNTER_INSERTS, [ROW_UPDATE] = COUNTER_UPDATES, [ROW_DELETE] = COUNTER_DELETES};

/* Switch to memory that lasts for one change, and return the caller's. */
static MemoryContext
begin_change(const Applier *applier)
{
	MemoryContextReset(applier->change_context);
	return MemoryContextSwitchTo(applier->change_context);
}

static void
close_tables(Applier *applier, const void *argument)
{
	row_bindings_close(applier);
}

static void
finish_rows(Applier *applier, const void *argument)
{
	row_bindings_close(applier);
	row_triggers_fire_deferred(applier);
	applier->txn.role.paths = NIL;
}

/* Before its description goes. */
static void
unbind(Applier *applier, const RowTable *table)
{
	if (table != NULL && row_table_is_bound(applier, table))
		row_run_labeled(applier, close_tables, NULL);
}

void
rows_describe_table(Applier *applier, const WireTable *table)
{
	RowTable *known = row_table_find(applier, table->id);

	if (known != NULL && row_table_matches(known, table))
		return;
	unbind(applier, known);
	row_table_store(applier, table);
}

void
rows_forget_table(Applier *applier, Oid id)
{
	unbind(applier, row_table_find(applier, id));
	row_table_remove(applier, id);
}

const WireTable *
rows_description(Applier *applier, Oid id)
{
	const RowTable *known = row_table_find(applier, id);

	return known != NULL ? &known->sent : NULL;
}

Oid
rows_target_table(Applier *applier, const SourceTable *table)
{
	const TableRules *used;

	row_role_leave(applier);
	return row_table_locate(row_table_rules(applier, table), NoLock, &used);
}

static RowTable *
described_table(Applier *applier, Oid id)
{
	RowTable *table = row_table_find(applier, id);

	if (table == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_PROTOCOL_VIOLATION),
				 errmsg("the stream has a change to table %u, which it has not described", id)));
	return table;
}

static void
check_change(const RowTable *table, const RowChange *change)
{
	bool has_rows =
		change->action == ROW_DELETE ? change->new_row == NULL : change->new_row != NULL;

	if (!has_rows || change->ncolumns != table->sent.ncolumns)
		ereport(ERROR, (errcode(ERRCODE_PROTOCOL_VIOLATION),
						errmsg("the stream has a change that does not fit table %s", table->name)));
}

static bool
takes_action(const Applier *applier, const TableRules *rules, RowAction action)
{
	if (rules == NULL)
		return false;
	if (action == ROW_UPDATE)
		return rules->updates;
	if (action == ROW_DELETE)
		return rules->deletes;
	return rules->inserts || applier->link.loading;
}

/* Have the table's changes routed from one level higher up, and close it to that end. */
static void
reroute(Applier *applier, const RowBinding *binding)
{
	Relation partition = binding->tree->root->target->relation;
	Oid relid = RelationGetRelid(partition);
	const char *name = row_relation_name(partition);
	List *ancestors = get_partition_ancestors(relid);

	row_bindings_close(applier);
	if (ancestors != NIL && applier->link.filling.stays_put && catalog_is_current())
		applier->link.filling.misplaced_under = linitial_oid(ancestors);
	if (ancestors == NIL || applier->link.filling.stays_put ||
		!rerouted_mark(linitial_oid(ancestors)))
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("the row does not belong in partition %s on the target", name),
				ancestors != NIL ? errhint("%s", catalog_version_hint()) : 0);
}

/* Returns what to count it as, or COUNTER_COUNT for nothing more. */
static Counter
apply_change(Applier *applier, RowTable *table, const RowChange *change)
{
	RowBinding *binding;
	RowChange projected;
	bool applied;

	row_label(applier, table, optypes[change->action],
			  change->old_row != NULL ? change->old_row : change->new_row);
	wire_raise_failure(change);
	for (;;)
	{
		Passage passage;

		binding = row_bind(applier, table, false);
		if (binding->tree == NULL)
			return COUNTER_IGNORED;
		if ((passage = row_project(binding, change, &projected)) == PASSAGE_NONE)
			return COUNTER_COUNT;
		applied = row_change_apply(binding, &projected, passage == PASSAGE_LOOSE);
		row_end_change(applier);
		if (!binding->misplaced)
			break;
		reroute(applier, binding);
	}
	if (applied)
		return counters[projected.action];
	row_role_leave(applier);
	row_not_found(applier, binding->tree->root->target->relation);
	return COUNTER_COUNT;
}

static void
apply_and_count(Applier *applier, const void *argument)
{
	const TableChange *work = argument;
	Counter counter;

	if (!row_table_is_bound(applier, work->table) &&
		list_length(applier->txn.open.bindings) >= MOST_OPEN_TABLES)
		row_bindings_close(applier);
	counter = apply_change(applier, work->table, work->change);
	if (applier->txn.careful)
		row_bindings_close(applier);
	if (counter != COUNTER_COUNT)
		applier->txn.counts[counter]++;
}

static void
run(Applier *applier, RowWork work, const void *argument)
{
	if (applier->txn.careful)
		row_attempt(applier, work, argument);
	else
		row_run_labeled(applier, work, argument);
}

void
rows_apply(Applier *applier, const RowChange *change)
{
	TableChange work = {described_table(applier, change->table), change};
	MemoryContext caller = begin_change(applier);

	check_change(work.table, change);
	if (takes_action(applier, row_table_prepare(applier, work.table), change->action))
	{
		applier->txn.left_out = false;

		/* No error rule may drop a row of a rewrite: the table is about to be emptied. */
		if (change->action != ROW_REWRITE)
			run(applier, apply_and_count, &work);
		else if (change->failure != NULL)
			row_run_labeled(applier, apply_and_count, &work);
		else
			refill_spool_add(applier, work.table, change);
	}
	MemoryContextSwitchTo(caller);
}

static void
truncate_and_count(Applier *applier, const void *argument)
{
	const TablesTruncate *work = argument;

	row_truncate(applier, work->tables, work->restart_identity);
	applier->txn.counts[COUNTER_TRUNCATES] += list_length(work->tables);
}

void
rows_truncate(Applier *applier, const WireTruncate *truncate)
{
	TablesTruncate work = {NIL, truncate->restart_identity};
	MemoryContext caller = begin_change(applier);

	foreach_oid (relid, truncate->tables)
	{
		RowTable *table = described_table(applier, relid);
		const TableRules *rules = row_table_prepare(applier, table);

		if (rules != NULL && rules->truncates)
			work.tables = lappend(work.tables, table);
	}
	if (work.tables != NIL)
	{
		applier->txn.left_out = false;
		row_run_labeled(applier, finish_rows, NULL);
		run(applier, truncate_and_count, &work);
	}
	MemoryContextSwitchTo(caller);
}

void
rows_release(Applier *applier)
{
	MemoryContext caller = begin_change(applier);

	row_run_labeled(applier, finish_rows, NULL);
	for (int counter = 0; counter < COUNTER_COUNT; counter++)
	{
		if (applier->txn.counts[counter] > 0)
			stats_add(applier->name, (Counter) counter, applier->txn.counts[counter]);
		applier->txn.counts[counter] = 0;
	}
	MemoryContextSwitchTo(caller);
}

void
rows_end_transaction(Applier *applier)
{
	if (!OidIsValid(applier->txn.deferring_role) && applier->txn.suspects == NIL)
		return;
	rows_release(applier);
	row_recheck_all(applier);
}
