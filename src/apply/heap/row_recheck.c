/*
 * row_recheck.c
 *		Deferrable unique and exclusion constraints.
 *
 * The source's rows may break one for a moment, and the trigger that would look again does not
 * fire on a replica, so a clash with a row of the target's own would pass unseen.  The suspect rows
 * are kept here and given to that trigger's function when their transaction ends.  The trigger
 * queue would not do: a table with queued events cannot be altered.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_recheck.h"
#include "apply/heap/row_role.h"
#include "util/compat.h"

typedef struct Suspects
{
	Oid table;
	Oid file; /* a new one means that the index was built again, which checked every row */
	Oid index;
	Oid role;
	StringInfoData tids; /* of ItemPointerData */
} Suspects;

static bool
is_enforced(Relation relation, Oid index)
{
	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &relation->trigdesc->triggers[i];

		if (trigger->tgfoid == F_UNIQUE_KEY_RECHECK && trigger->tgconstrindid == index)
			return trigger->tgenabled != TRIGGER_DISABLED;
	}
	return false;
}

static void
recheck_rows(Relation relation, Oid index, const StringInfoData *tids)
{
	Trigger trigger = {.tgconstrindid = index};
	TriggerData event = {
		.type = T_TriggerData,
		.tg_event = TRIGGER_EVENT_INSERT | TRIGGER_EVENT_ROW,
		.tg_relation = relation,
		.tg_trigger = &trigger,
		.tg_trigslot = table_slot_create(relation, NULL),
	};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate recheck", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	LOCAL_FCINFO(call, 0);

	for (size_t i = 0; i < tids->len / sizeof(ItemPointerData); i++)
	{
		CHECK_FOR_INTERRUPTS();
		event.tg_trigslot->tts_tid = ((const ItemPointerData *) tids->data)[i];
		InitFunctionCallInfoData(*call, NULL, 0, InvalidOid, (Node *) &event, NULL);
		unique_key_recheck(call);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	ExecDropSingleTupleTableSlot(event.tg_trigslot);
}

static void
recheck(Applier *applier, const Suspects *suspects)
{
	Relation relation = try_table_open(suspects->table, RowExclusiveLock);

	if (relation == NULL)
		return;
	if (is_enforced(relation, suspects->index) && compat_file_number(relation) == suspects->file)
	{
		row_role_enter(applier, suspects->role);
		recheck_rows(relation, suspects->index, &suspects->tids);
	}
	table_close(relation, NoLock);
}

void
row_recheck_all(Applier *applier)
{
	Assert(applier->txn.open.context == NULL);
	if (applier->txn.suspects == NIL)
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach_ptr (const Suspects, suspects, applier->txn.suspects)
		recheck(applier, suspects);
	applier->txn.suspects = NIL;
	row_role_leave(applier);
	PopActiveSnapshot();
}

static Suspects *
suspects_in(const RowTarget *target, Oid index)
{
	Suspects *suspects;

	foreach_ptr (Suspects, known, target->applier->txn.suspects)
	{
		if (known->index == index && known->file == compat_file_number(target->relation))
			return known;
	}
	suspects = palloc(sizeof(Suspects));
	suspects->table = RelationGetRelid(target->relation);
	suspects->file = compat_file_number(target->relation);
	suspects->index = index;
	suspects->role = target->role;
	initStringInfo(&suspects->tids);
	target->applier->txn.suspects = lappend(target->applier->txn.suspects, suspects);
	return suspects;
}

void
row_recheck_later(const RowTarget *target, List *indexes, const ItemPointerData *tid)
{
	MemoryContext caller = MemoryContextSwitchTo(target->applier->transaction_context);

	foreach_oid (index, indexes)
		appendBinaryStringInfo(&suspects_in(target, index)->tids, (const char *) tid,
							   sizeof(ItemPointerData));
	MemoryContextSwitchTo(caller);
}
