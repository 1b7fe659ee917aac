/*
 * row_write.c
 *		Writing rows to a table that holds them: triggers, constraints, storage, indexes.
 *
 * Where no user's code can watch, two things are put off.  Inserts wait in a buffer, to be written
 * a page at a time.  And the command counter moves only when a row is changed a second time, which
 * also keeps combo command ids, and their memory, few.  Before such code runs everything is caught
 * up, so it sees what it would see if each row were a statement.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/nodeModifyTable.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_hash.h"
#include "apply/heap/row_index.h"
#include "apply/heap/row_role.h"
#include "apply/heap/row_triggers.h"
#include "apply/heap/row_write.h"
#include "util/compat.h"

typedef struct WaitingRow
{
	TupleTableSlot *slot;
	RowLabel label;
} WaitingRow;

static void
add_hash_entries(RowTarget *target, TupleTableSlot *row)
{
	foreach_ptr (RowHash, hash, target->hashes)
		row_hash_add(hash, row);
}

static void
store_waiting_rows(RowTarget *target)
{
	int count = list_length(target->waiting);
	TupleTableSlot **slots = palloc(count * sizeof(TupleTableSlot *));

	for (int i = 0; i < count; i++)
		slots[i] = ((WaitingRow *) list_nth(target->waiting, i))->slot;

	/* No single row can be blamed for an error here. */
	target->applier->txn.label = ((WaitingRow *) linitial(target->waiting))->label;
	target->applier->txn.label.nvalues = 0;
	table_multi_insert(target->relation, slots, count, GetCurrentCommandId(true), 0, NULL);
}

void
row_flush(RowTarget *target)
{
	RowLabel *label = &target->applier->txn.label;
	RowLabel interrupted;
	MemoryContext caller;

	if (target->waiting == NIL)
		return;
	interrupted = *label;
	row_role_enter(target->applier, target->role);
	caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(target->estate));
	store_waiting_rows(target);
	MemoryContextSwitchTo(target->estate->es_query_cxt);
	foreach_ptr (WaitingRow, waiting, target->waiting)
	{
		*label = waiting->label;
		row_index_add(target, NULL, waiting->slot, false);
		add_hash_entries(target, waiting->slot);
		ResetPerTupleExprContext(target->estate);
	}
	MemoryContextSwitchTo(caller);
	target->waiting = NIL;
	*label = interrupted;
}

void
row_flush_all(Applier *applier)
{
	if (applier->txn.open.buffered == NIL)
		return;
	foreach_ptr (RowTarget, target, applier->txn.open.buffered)
		row_flush(target);
	applier->txn.open.buffered = NIL;
	MemoryContextReset(applier->buffer_context);
}

void
row_settle(Applier *applier)
{
	row_flush_all(applier);
	CommandCounterIncrement();
	PopActiveSnapshot();
	PushActiveSnapshot(GetTransactionSnapshot());
	applier->txn.open.code_has_run = true;
}

void
row_end_change(Applier *applier)
{
	if (applier->txn.open.code_has_run)
		row_role_leave(applier);
	applier->txn.open.code_has_run = false;
}

/* The slots hold no pin and are never dropped: they go with the buffer's memory. */
static void
buffer_row(RowTarget *target, TupleTableSlot *row)
{
	Applier *applier = target->applier;
	MemoryContext caller = MemoryContextSwitchTo(applier->buffer_context);
	WaitingRow *waiting = palloc(sizeof(WaitingRow));

	if (target->waiting == NIL)
		applier->txn.open.buffered = lappend(applier->txn.open.buffered, target);
	waiting->slot =
		MakeSingleTupleTableSlot(target->columns, table_slot_callbacks(target->relation));
	ExecCopySlot(waiting->slot, row);
	waiting->label = applier->txn.label;
	for (WireValue *value = waiting->label.values;
		 value < waiting->label.values + waiting->label.nvalues; value++)
		if (value->kind == WIRE_VALUE_PRESENT)
			value->data = memcpy(palloc(value->length + 1), value->data, value->length + 1);
	target->waiting = lappend(target->waiting, waiting);
	MemoryContextSwitchTo(caller);

	if (MemoryContextMemAllocated(applier->buffer_context, false) > INSERT_BUFFER_SIZE)
		row_flush_all(applier);
}

static void
begin_write(RowTarget *target)
{
	Applier *applier = target->applier;

	if (target->runs_code)
	{
		row_flush_all(applier);
		if (row_has_triggers(target) && applier->txn.deferring_role != target->role)
			row_triggers_fire_deferred(applier);
		row_settle(applier);
	}
	row_role_enter(applier, target->role);
	ResetPerTupleExprContext(target->estate);
	target->estate->es_output_cid = GetCurrentCommandId(true);
	target->estate->es_snapshot = GetActiveSnapshot();
}

static void
end_write(RowTarget *target, ItemPointer old, TupleTableSlot *row)
{
	if (row != NULL)
		add_hash_entries(target, row);
	if (row_has_triggers(target))
		row_triggers_after(target, old, row);
}

/* The executor cannot waive a NOT NULL, so it is asked about such a row only to word an error. */
static bool
passes_but_for_waived_nulls(RowTarget *target, TupleTableSlot *row)
{
	ExprContext *context = GetPerTupleExprContext(target->estate);
	bool has_waived_null = false;

	for (int column = 1; column <= target->columns->natts; column++)
	{
		Form_pg_attribute attribute = TupleDescAttr(target->columns, column - 1);

		if (!attribute->attnotnull || compat_is_virtual(attribute) || !slot_attisnull(row, column))
			continue;
		if (!bms_is_member(column, target->nullable))
			return false;
		has_waived_null = true;
	}
	context->ecxt_scantuple = row;
	for (int i = 0; has_waived_null && i < target->columns->constr->num_check; i++)
		if (!ExecCheck(target->checks[i], context))
			return false;
	return has_waived_null;
}

static void
complete_and_check(RowTarget *target, TupleTableSlot *row)
{
	const TupleConstr *constraints = target->columns->constr;

	row->tts_tableOid = RelationGetRelid(target->relation);

	/* As for an insert, since any column may have changed. */
	if (constraints != NULL && constraints->has_generated_stored)
		ExecComputeStoredGenerated(target->result, target->estate, row, CMD_INSERT);
	if (constraints != NULL &&
		(target->nullable == NULL || !passes_but_for_waived_nulls(target, row)))
		ExecConstraints(target->result, row, target->estate);
	if (target->tests_bounds)
		ExecPartitionCheck(target->result, row, target->estate, true);
}

static void
insert_row(RowTarget *target, TupleTableSlot *row)
{
	begin_write(target);
	if (row_has_triggers(target) && !row_triggers_before(target, NULL, row))
		return;
	complete_and_check(target, row);

	/* A deferred clash must be known of when its own source transaction ends. */
	if (!target->runs_code && !target->defers_constraints)
	{
		buffer_row(target, row);
		return;
	}
	table_tuple_insert(target->relation, row, target->estate->es_output_cid, 0, NULL);
	row_index_add(target, NULL, row, false);
	end_write(target, NULL, row);
}

bool
row_written_since(TupleTableSlot *stored, CommandId command)
{
	HeapTupleHeader header;

	/* Of another access method's rows, assume so. */
	if (!TTS_IS_BUFFERTUPLE(stored))
		return true;
	header = ExecFetchSlotHeapTuple(stored, false, NULL)->t_data;
	return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(header)) &&
		   HeapTupleHeaderGetCmin(header) >= command;
}

/* False if another transaction changed the row first. */
static bool
succeeded(const RowTarget *target, TM_Result result)
{
	if (result == TM_SelfModified)
		ereport(ERROR, (errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
						errmsg("a trigger on table %s changed the row that it was fired for",
							   row_relation_name(target->relation)),
						errhint("Make it an AFTER trigger.")));
	if (result != TM_Ok && result != TM_Updated && result != TM_Deleted)
		elog(ERROR, "unexpected result %d of changing a row", (int) result);
	return result == TM_Ok;
}

/* A trigger is fired only for a row that is sure to be changed. */
static bool
lock_for_triggers(RowTarget *target, TupleTableSlot *old)
{
	TupleTableSlot *locked = ExecGetReturningSlot(target->estate, target->result);
	TM_FailureData failure;
	TM_Result result = table_tuple_lock(
		target->relation, &old->tts_tid, target->estate->es_snapshot, locked,
		target->estate->es_output_cid, LockTupleExclusive, LockWaitBlock, 0, &failure);

	ExecClearTuple(locked);
	return succeeded(target, result);
}

static bool
begin_change(RowTarget *target, TupleTableSlot *old, CmdType command)
{
	bool *checked = &target->checked_identity[command == CMD_DELETE];

	/* The table may be in a publication of the target's. */
	if (!*checked)
		CheckCmdReplicaIdentity(target->relation, command);
	*checked = true;

	if (row_written_since(old, GetCurrentCommandId(false)))
		CommandCounterIncrement();
	begin_write(target);
	return !row_has_triggers(target) || lock_for_triggers(target, old);
}

static bool
update_row(RowTarget *target, TupleTableSlot *old, TupleTableSlot *row)
{
	ItemPointerData tid = old->tts_tid;
	bool needs_entries;
	bool only_summarizing;

	if (!begin_change(target, old, CMD_UPDATE))
		return false;
	if (row_has_triggers(target) && !row_triggers_before(target, &tid, row))
		return true;
	complete_and_check(target, row);
	if (!succeeded(target, compat_tuple_update(target->relation, &tid, row, target->estate,
											   &needs_entries, &only_summarizing)))
		return false;
	if (needs_entries)
		row_index_add(target, old, row, only_summarizing);
	end_write(target, &tid, row);
	return true;
}

static bool
delete_row(RowTarget *target, TupleTableSlot *old)
{
	ItemPointerData tid = old->tts_tid;
	EState *estate = target->estate;
	TM_FailureData failure;

	if (!begin_change(target, old, CMD_DELETE))
		return false;
	if (row_has_triggers(target) && !row_triggers_before(target, &tid, NULL))
		return true;
	if (!succeeded(target,
				   table_tuple_delete(target->relation, &tid, estate->es_output_cid,
									  estate->es_snapshot, InvalidSnapshot, true, &failure, false)))
		return false;
	end_write(target, &tid, NULL);
	return true;
}

bool
row_write(RowTarget *target, TupleTableSlot *old, TupleTableSlot *row)
{
	MemoryContext caller = MemoryContextSwitchTo(target->estate->es_query_cxt);
	bool done = true;

	if (old == NULL)
		insert_row(target, row);
	else
		done = row != NULL ? update_row(target, old, row) : delete_row(target, old);
	MemoryContextSwitchTo(caller);
	return done;
}
