/*
 * row_line.c
 *		One change under one MAP line.
 *
 * Tables are left open from one change to the next.  A careful replay instead gives each change a
 * subtransaction, in which they are opened and closed.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "utils/rel.h"

#include "apply/heap/row_role.h"
#include "apply/heap/row_write.h"
#include "apply/lines/discards.h"
#include "apply/lines/history_table.h"
#include "apply/lines/row_line.h"
#include "apply/rows/conflict_latest.h"
#include "apply/rows/conflict_resolve.h"
#include "apply/rows/rerouted.h"
#include "apply/rows/row_change.h"
#include "apply/rows/row_error.h"
#include "apply/rows/row_truncate.h"
#include "apply/state/events.h"
#include "rules/row_rules.h"
#include "store/catalog.h"

/* Bounds the memory of a transaction that writes to very many. */
#define MOST_OPEN_TABLES 500

typedef struct LineChange
{
	RowTable *line;
	const RowChange *change;
	RowFailure *failure; /* filled in if the change is to be passed over */
} LineChange;

typedef struct LinesTruncate
{
	List *lines;
	bool restart_identity;
} LinesTruncate;

static const char *const optypes[] = {[ROW_INSERT] = "INSERT",
									  [ROW_UPDATE] = "UPDATE",
									  [ROW_DELETE] = "DELETE",
									  [ROW_REWRITE] = "INSERT"};
static const Counter counters[] = {
	[ROW_INSERT] = COUNTER_INSERTS, [ROW_UPDATE] = COUNTER_UPDATES, [ROW_DELETE] = COUNTER_DELETES};

static void
label(Applier *applier, const RowTable *line, const RowChange *change)
{
	if (change == NULL)
		row_label(applier, line, "TRUNCATE", NULL);
	else
		row_label(applier, line, optypes[change->action],
				  change->old_row != NULL ? change->old_row : change->new_row);
}

const char *
line_describe(Applier *applier, const RowTable *line, const RowChange *change)
{
	label(applier, line, change);
	return row_label_text(applier);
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

static bool
is_taken_by_event(Applier *applier, const LineChange *work)
{
	EventActions actions = row_table_line(work->line)->actions;
	ErrorResponse response =
		actions != 0 ? events_fire(applier, actions, 0, row_label_text(applier)) : RESPONSE_ABEND;

	if (response != RESPONSE_ABEND)
		*work->failure = row_event(applier, response, "EVENTACTIONS");
	return response != RESPONSE_ABEND;
}

static bool
becomes_insert(const TableRules *rules, RowAction action)
{
	if (rules->inserts_all)
		return true;
	return action == ROW_UPDATE ? rules->inserts_updates
								: action == ROW_DELETE && rules->inserts_deletes;
}

/* Returns how many rows it inserted. */
static int
record_change(RowBinding *binding, const LineChange *work)
{
	const RowChange *change = work->change;
	Circumstances *known = &binding->applier->txn.circumstances;
	const WireValue *before = NULL;
	const WireValue *after = NULL;

	known->is_before = true;
	if (change->old_row != NULL && (change->action == ROW_DELETE || binding->rules->befores))
		before = row_project_record(binding, change, change->old_row);
	known->is_before = false;
	if (change->new_row != NULL)
		after = row_project_record(binding, change, wire_whole_new_row(change));
	if ((before == NULL && after == NULL) || is_taken_by_event(binding->applier, work))
		return 0;
	foreach_ptr (WireValue, row,
				 list_make2(unconstify(WireValue *, before), unconstify(WireValue *, after)))
		if (row != NULL)
			(void) row_change_apply(binding, &(RowChange){ROW_INSERT, .new_row = row}, false);
	return (before != NULL) + (after != NULL);
}

static Passage
project_change(RowBinding *binding, const RowChange *change, RowChange *result)
{
	RowChange update = *change;
	Passage passage;

	if (change->action != ROW_DELETE || !binding->rules->updates_deletes)
		return row_project(binding, change, result);
	update.action = ROW_UPDATE;
	update.new_row = change->old_row;
	binding->applier->txn.circumstances.optype = "DELETE";
	passage = row_project(binding, &update, result);
	binding->applier->txn.circumstances.optype = NULL;
	return passage;
}

/* False if it belongs in another partition than the one that is bound. */
static bool
apply_to(RowBinding *binding, const LineChange *work)
{
	Applier *applier = binding->applier;
	Counter counter = COUNTER_INSERTS;
	RowChange projected;
	Passage passage;
	bool is_missing = false;
	int count = 0;

	if (becomes_insert(binding->rules, work->change->action))
		count = record_change(binding, work);
	else if ((passage = project_change(binding, work->change, &projected)) != PASSAGE_NONE &&
			 !is_taken_by_event(applier, work))
	{
		if (applier->link.loading ||
			(!binding->rules->autocdr && binding->rules->conflicts == NULL))
			is_missing = !row_change_apply(binding, &projected, passage == PASSAGE_LOOSE);
		else if (binding->rules->autocdr)
			latest_apply(binding, &projected);
		else if (!resolve_apply(binding, &projected) && !binding->misplaced)
			*work->failure = row_event(applier, RESPONSE_DISCARD, "RESOLVECONFLICT");
		counter = counters[projected.action];
		count = !is_missing;
	}
	row_end_change(applier);
	if (binding->misplaced)
		return false;
	if (is_missing)
	{
		row_role_leave(applier);
		row_not_found(applier, binding->tree->root->target->relation, work->failure);
	}
	binding->counts[counter] += count;
	if (applier->txn.careful)
		row_bindings_close(applier);
	applier->txn.counts[counter] += count;
	return true;
}

static void
apply_change(Applier *applier, const void *argument)
{
	const LineChange *work = argument;
	RowBinding *binding;

	if (!row_table_is_bound(applier, work->line) &&
		list_length(applier->txn.open.bindings) >= MOST_OPEN_TABLES)
		row_bindings_close(applier);
	label(applier, work->line, work->change);
	wire_raise_failure(work->change);
	while ((binding = row_bind(applier, work->line, false))->tree != NULL)
	{
		if (apply_to(binding, work))
			return;
		reroute(applier, binding);
	}
	if (applier->txn.careful)
		row_bindings_close(applier);
	applier->txn.counts[COUNTER_IGNORED]++;
}

static void
run(Applier *applier, RowWork work, const void *argument, RowFailure *failure)
{
	if (applier->txn.careful)
		row_attempt(applier, work, argument, failure);
	else
		row_run_labeled(applier, work, argument);
}

static void
close_tables(Applier *applier, const void *argument)
{
	row_bindings_close(applier);
}

/* No rule passes over an exception that cannot be stored. */
bool
line_except(Applier *applier, const RowTable *table, const RowChange *change, int sqlstate,
			const char *error)
{
	Circumstances usual = applier->txn.circumstances;
	bool found = false;

	applier->txn.circumstances.sqlstate = sqlstate;
	applier->txn.circumstances.error = error;
	foreach_ptr (RowTable, line, change != NULL && change->failure == NULL ? table->further : NIL)
	{
		RowFailure failure = {0};

		if (!row_table_line(line)->exceptions_only)
			continue;
		row_run_labeled(applier, apply_change, &(LineChange){line, change, &failure});
		found |= failure.error == NULL;
	}
	applier->txn.circumstances = usual;
	return found;
}

static void
pass_over(Applier *applier, const RowTable *table, List *lines, const RowChange *change,
		  RowFailure *failure)
{
	if (failure->rule.response == RESPONSE_EXCEPTION &&
		!line_except(applier, table, change, failure->error->sqlerrcode, failure->entry.error))
	{
		failure->rule = rules_for_lost_exception(applier->rules, row_table_line(linitial(lines)));
		failure->error->hint =
			"No MAP takes this exception: add one with EXCEPTIONSONLY, or a REPERROR for DEFAULT2.";
	}
	if (failure->rule.response == RESPONSE_ABEND)
		row_abend(applier, failure);
	foreach_ptr (const RowTable, line, failure->rule.response == RESPONSE_DISCARD ? lines : NIL)
	{
		row_run_labeled(applier, close_tables, NULL);
		if (!discards_keep(applier, line, true, change, failure->entry.error))
			failure->entry.error =
				psprintf("%s; ddlgate.discards has no room for it", failure->entry.error);
	}
	row_role_leave(applier);
	row_tolerate(applier, failure);
}

static void
fit_history(Applier *applier, const void *argument)
{
	const RowTable *const *tables = argument;

	history_fit(applier, tables[0], tables[1]);
}

void
line_apply(Applier *applier, const RowTable *table, RowTable *line, const RowChange *change)
{
	RowFailure failure;

	if (line->is_further && !row_table_is_bound(applier, line))
		row_run_labeled(applier, fit_history, (const RowTable *[]){table, line});

	/* No error rule may drop a row of a rewrite: the table is about to be emptied. */
	failure.entry.process = NULL;
	if (change->action == ROW_REWRITE)
		row_run_labeled(applier, apply_change, &(LineChange){line, change, &failure});
	else
		run(applier, apply_change, &(LineChange){line, change, &failure}, &failure);
	if (failure.entry.process != NULL)
		pass_over(applier, table, list_make1(line), change, &failure);
}

static void
truncate_and_count(Applier *applier, const void *argument)
{
	const LinesTruncate *work = argument;

	row_truncate(applier, work->lines, work->restart_identity);
	applier->txn.counts[COUNTER_TRUNCATES] += list_length(work->lines);
}

void
line_truncate(Applier *applier, List *lines, bool restart_identity)
{
	RowFailure failure = {0};

	run(applier, truncate_and_count, &(LinesTruncate){lines, restart_identity}, &failure);
	if (failure.entry.process != NULL)
		pass_over(applier, linitial(lines), lines, NULL, &failure);
}

/* A row of nulls would say nothing, unless it is stamped. */
void
line_record_truncate(Applier *applier, const RowTable *table, RowTable *line)
{
	RowChange nothing = {ROW_INSERT, .ncolumns = table->sent.ncolumns,
						 .new_row = palloc0(table->sent.ncolumns * sizeof(WireValue))};
	bool is_stamped = false;

	foreach_ptr (const ColumnMap, map, row_table_line(line)->colmap)
		is_stamped |= term_calls(map->term, "GETENV");
	applier->txn.circumstances.optype = "TRUNCATE";
	if (is_stamped)
		line_apply(applier, table, line, &nothing);
	applier->txn.circumstances.optype = NULL;
}
