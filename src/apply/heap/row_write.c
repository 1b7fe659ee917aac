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
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_recheck.h"
#include "apply/heap/row_role.h"
#include "apply/heap/row_triggers.h"
#include "apply/heap/row_write.h"
#include "apply/rows/row_error.h"
#include "util/compat.h"

/* For all tables together. */
#define BUFFER_SIZE ((Size) 256 * 1024)

typedef struct WaitingRow
{
	TupleTableSlot *slot;
	RowLabel label;
} WaitingRow;

static MemoryContext buffer_context = NULL;

/* Of RowTarget: those that have had rows waiting since the buffer was last emptied. */
static List *buffered_targets = NIL;

/* A user's code has run for the change in hand. */
static bool code_has_run = false;

static void
add_index_entries(RowTarget *target, TupleTableSlot *row, bool update, bool only_summarizing)
{
	List *suspect;

	if (target->result->ri_NumIndices == 0)
		return;
	suspect =
		compat_insert_index_tuples(target->result, row, target->estate, update, only_summarizing);
	if (suspect != NIL)
		row_recheck_later(target, suspect, &row->tts_tid);
	list_free(suspect);
}

static void
store_waiting_rows(RowTarget *target)
{
	int count = list_length(target->waiting);
	TupleTableSlot **slots = palloc(count * sizeof(TupleTableSlot *));

	for (int i = 0; i < count; i++)
		slots[i] = ((WaitingRow *) list_nth(target->waiting, i))->slot;

	/* No single row can be blamed for an error here. */
	row_label(((WaitingRow *) linitial(target->waiting))->label.table, "INSERT", NULL);
	table_multi_insert(target->relation, slots, count, GetCurrentCommandId(true), 0, NULL);
}

void
row_flush(RowTarget *target)
{
	RowLabel interrupted;
	MemoryContext caller;
	ListCell *cell;

	if (target->waiting == NIL)
		return;
	interrupted = row_in_hand;
	row_role_enter(target->role);
	caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(target->estate));
	store_waiting_rows(target);
	foreach (cell, target->waiting)
	{
		WaitingRow *waiting = lfirst(cell);

		row_in_hand = waiting->label;
		add_index_entries(target, waiting->slot, false, false);
		ResetPerTupleExprContext(target->estate);
	}
	MemoryContextSwitchTo(caller);
	target->waiting = NIL;
	row_in_hand = interrupted;
}

void
row_flush_all(void)
{
	ListCell *cell;

	foreach (cell, buffered_targets)
		row_flush(lfirst(cell));
	row_write_forget();
}

void
row_write_forget(void)
{
	if (buffered_targets != NIL)
		MemoryContextReset(buffer_context);
	buffered_targets = NIL;
}

void
row_settle(void)
{
	row_flush_all();
	CommandCounterIncrement();
	PopActiveSnapshot();
	PushActiveSnapshot(GetTransactionSnapshot());
	code_has_run = true;
}

void
row_end_change(void)
{
	if (code_has_run)
		row_role_leave();
	code_has_run = false;
}

/* The slots hold no pin and are never dropped: they go with the buffer's memory. */
static void
buffer_row(RowTarget *target, TupleTableSlot *row)
{
	MemoryContext caller;
	WaitingRow *waiting;

	if (buffer_context == NULL)
		buffer_context = AllocSetContextCreate(TopMemoryContext, "ddlgate insert buffer",
											   BUFFER_SIZE, ALLOCSET_DEFAULT_INITSIZE, BUFFER_SIZE);
	caller = MemoryContextSwitchTo(buffer_context);
	if (target->waiting == NIL)
		buffered_targets = lappend(buffered_targets, target);
	waiting = palloc(sizeof(WaitingRow));
	waiting->slot =
		MakeSingleTupleTableSlot(target->columns, table_slot_callbacks(target->relation));
	ExecCopySlot(waiting->slot, row);
	row_label_save(&waiting->label);
	target->waiting = lappend(target->waiting, waiting);
	MemoryContextSwitchTo(caller);

	if (MemoryContextMemAllocated(buffer_context, false) > BUFFER_SIZE)
		row_flush_all();
}

static void
begin_write(RowTarget *target)
{
	if (target->runs_code)
	{
		row_flush_all();
		if (row_has_triggers(target) && row_triggers_deferring_role() != target->role)
			row_triggers_fire_deferred();
		row_settle();
	}
	row_role_enter(target->role);
	ResetPerTupleExprContext(target->estate);
	target->estate->es_output_cid = GetCurrentCommandId(true);
	target->estate->es_snapshot = GetActiveSnapshot();
}

static void
end_write(RowTarget *target, ItemPointer old, TupleTableSlot *row)
{
	if (row_has_triggers(target))
		row_triggers_after(target, old, row);
}

static void
complete_and_check(RowTarget *target, TupleTableSlot *row)
{
	const TupleConstr *constraints = target->columns->constr;

	row->tts_tableOid = RelationGetRelid(target->relation);

	/* As for an insert, since any column may have changed. */
	if (constraints != NULL && constraints->has_generated_stored)
		ExecComputeStoredGenerated(target->result, target->estate, row, CMD_INSERT);
	if (constraints != NULL)
		ExecConstraints(target->result, row, target->estate);
	if (target->relation->rd_rel->relispartition)
		ExecPartitionCheck(target->result, row, target->estate, true);
}

void
row_insert(RowTarget *target, TupleTableSlot *row)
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
	add_index_entries(target, row, false, false);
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

bool
row_update(RowTarget *target, TupleTableSlot *old, TupleTableSlot *row)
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
		add_index_entries(target, row, true, only_summarizing);
	end_write(target, &tid, row);
	return true;
}

bool
row_delete(RowTarget *target, TupleTableSlot *old)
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
