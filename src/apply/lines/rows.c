/*
 * rows.c
 *		Applying row changes.
 *
 * A change is checked against its table's description and rules here, and then goes down:
 *
 *	row_table	 the source's tables, and the target that each has
 *	row_line	 each MAP line that takes it, with that line's events and error rules
 *	row_binding	 its values as a row of the target's (row_projection, row_pairing, row_value)
 *	row_change	 what to do about it (row_rights for run_as)
 *	row_route	 which partition, and row_find which row
 *	row_write	 triggers, constraints, storage and indexes (row_triggers, row_recheck)
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "apply/heap/row_recheck.h"
#include "apply/heap/row_role.h"
#include "apply/heap/row_triggers.h"
#include "apply/heap/row_write.h"
#include "apply/lines/discards.h"
#include "apply/lines/row_line.h"
#include "apply/lines/rows.h"
#include "apply/rows/refill_spool.h"
#include "apply/rows/row_change.h"
#include "apply/rows/row_error.h"
#include "apply/state/events.h"
#include "rules/row_rules.h"
#include "shmem/stats.h"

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
	if (table != NULL && (row_table_is_bound(applier, table) ||
						  (table->further != NIL && applier->txn.open.context != NULL)))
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
	if (action == ROW_UPDATE)
		return rules->updates;
	if (action == ROW_DELETE)
		return rules->deletes;
	return rules->inserts || (applier->link.loading && !rules->has_only_history);
}

static RowLines
kind_of(const RowTable *line)
{
	if (!line->is_further)
		return LINES_FIRST;
	return row_table_line(line)->exceptions_only	 ? 0
		   : rows_keep_history(row_table_line(line)) ? LINES_HISTORIES
													 : LINES_COPIES;
}

/* The table, if some line covers it; else NULL. */
static RowTable *
covered_table(Applier *applier, Oid id, const RowChange *change)
{
	RowTable *table = described_table(applier, id);

	if (change != NULL)
		check_change(table, change);
	return row_table_prepare(applier, table) != NULL ? table : NULL;
}

/* For events that are not a single line's.  change is NULL for a truncate. */
static bool
is_taken_by_event(Applier *applier, const RowTable *table, const RowChange *change,
				  EventActions actions)
{
	ErrorResponse response =
		events_fire(applier, actions, 0, line_describe(applier, table, change));
	RowFailure event = row_event(applier, response, "EVENTACTIONS");

	applier->txn.label.table = NULL;
	if (response == RESPONSE_ABEND)
		return false;
	row_run_labeled(applier, close_tables, NULL);
	if (response == RESPONSE_DISCARD)
		(void) discards_keep(applier, table, false, change, event.entry.error);
	row_tolerate(applier, &event);
	applier->txn.left_out = false;
	return true;
}

static void
apply_line(Applier *applier, const RowTable *table, RowTable *line, const RowChange *change)
{
	if (!takes_action(applier, row_table_line(line), change->action))
		return;
	applier->txn.left_out = false;
	if (change->action != ROW_REWRITE || change->failure != NULL)
		line_apply(applier, table, line, change);
	else
		refill_spool_add(applier, line, change);
}

void
rows_apply_to(Applier *applier, const RowChange *change, RowLines lines)
{
	MemoryContext caller = begin_change(applier);
	RowTable *table = covered_table(applier, change->table, change);
	bool is_rewritten = change->action == ROW_REWRITE;

	applier->txn.circumstances.number += !is_rewritten;
	if (table != NULL && (table->sent.actions == 0 || is_rewritten ||
						  !is_taken_by_event(applier, table, change, table->sent.actions)))
	{
		if (lines & LINES_FIRST)
			apply_line(applier, table, table, change);
		foreach_ptr (RowTable, line, is_rewritten ? NIL : table->further)
			if (lines & kind_of(line))
				apply_line(applier, table, line, change);
	}
	MemoryContextSwitchTo(caller);
}

void
rows_apply(Applier *applier, const RowChange *change)
{
	RowLines copied = applier->link.filling.fills_copies ? LINES_FIRST | LINES_COPIES : LINES_FIRST;

	rows_apply_to(applier, change,
				  applier->link.loading ? copied : LINES_FIRST | LINES_COPIES | LINES_HISTORIES);
}

/* Of RowTable: the table's lines that it empties. */
static List *
truncate_lines(Applier *applier, RowTable *table, const char *target)
{
	EventActions actions = table->sent.truncate_actions | row_table_line(table)->truncate_actions;
	List *emptied = NIL;

	applier->txn.circumstances.number++;
	if (actions != 0 && is_taken_by_event(applier, table, NULL, actions))
		return NIL;
	foreach_ptr (RowTable, line, lcons(table, list_copy(table->further)))
	{
		if (!row_table_line(line)->truncates ||
			(target != NULL && strcmp(target, relation_label(row_table_line(line)->target)) != 0))
			continue;
		applier->txn.left_out = false;
		if (kind_of(line) == LINES_HISTORIES)
			line_record_truncate(applier, table, line);
		else if (kind_of(line) != 0)
			emptied = lappend(emptied, line);
	}
	return emptied;
}

static void
empty_lines(Applier *applier, List *lines, bool restart_identity)
{
	if (lines == NIL)
		return;
	row_run_labeled(applier, finish_rows, NULL);
	line_truncate(applier, lines, restart_identity);
}

void
rows_truncate(Applier *applier, const WireTruncate *truncate)
{
	MemoryContext caller = begin_change(applier);
	List *lines = NIL;

	foreach_oid (relid, truncate->tables)
	{
		RowTable *table = covered_table(applier, relid, NULL);

		lines = table != NULL ? list_concat(lines, truncate_lines(applier, table, NULL)) : lines;
	}
	empty_lines(applier, lines, truncate->restart_identity);
	MemoryContextSwitchTo(caller);
}

void
rows_divert(Applier *applier, Oid id, const RowChange *change, const Diversion *diversion)
{
	MemoryContext caller = begin_change(applier);
	RowTable *table =
		change == NULL || change->action != ROW_REWRITE ? covered_table(applier, id, change) : NULL;

	applier->txn.circumstances.number++;
	if (table != NULL && diversion->response != RESPONSE_IGNORE &&
		(diversion->response == RESPONSE_DISCARD ||
		 !line_except(applier, table, change, diversion->sqlstate, diversion->error)))
	{
		row_run_labeled(applier, close_tables, NULL);
		(void) discards_keep(applier, table, false, change, diversion->error);
	}
	MemoryContextSwitchTo(caller);
}

void
rows_reapply(Applier *applier, const WireTable *description, const RowChange *change,
			 const char *target)
{
	bool is_taken = false;
	RowTable *table;

	row_table_store(applier, description);
	table = covered_table(applier, description->id, change);
	foreach_ptr (RowTable, line, table != NULL ? lcons(table, list_copy(table->further)) : NIL)
	{
		if (kind_of(line) == 0 || row_table_line(line)->has_only_history ||
			(target != NULL && strcmp(target, relation_label(row_table_line(line)->target)) != 0))
			continue;
		is_taken = true;
		if (change != NULL)
			apply_line(applier, table, line, change);
	}
	if (!is_taken)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replicat \"%s\" no longer maps table %s%s%s", applier->name,
					   relation_label(description->source->name), target ? " to " : "",
					   target ? target : ""));
	if (change == NULL)
		empty_lines(applier, truncate_lines(applier, table, target), false);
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
