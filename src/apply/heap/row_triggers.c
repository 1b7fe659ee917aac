/*
 * row_triggers.c
 *		The row triggers that fire on a replica: ENABLE REPLICA and ENABLE ALWAYS.
 *
 * The server refuses to defer a trigger in a security-restricted operation, because the commit
 * would fire it with the connection's rights.  So deferrable triggers are queued in a pass of their
 * own, with the restriction lifted at a moment when no code can run, and are fired from here as
 * their table's role.  The queue holds the triggers of only one role at a time.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "apply/heap/row_role.h"
#include "apply/heap/row_triggers.h"
#include "util/compat.h"

bool
row_triggers_before(RowTarget *target, ItemPointer old, TupleTableSlot *row)
{
	const TriggerDesc *triggers = target->result->ri_TrigDesc;

	if (old == NULL)
		return !triggers->trig_insert_before_row ||
			   ExecBRInsertTriggers(target->estate, target->result, row);
	if (row == NULL)
		return !triggers->trig_delete_before_row ||
			   compat_before_delete(target->estate, &target->epq, target->result, old);
	return !triggers->trig_update_before_row ||
		   compat_before_update(target->estate, &target->epq, target->result, old, row);
}

/* In the executor's copy, leave on either the deferrable triggers or the others. */
static void
enable_only(RowTarget *target, bool deferrable)
{
	TriggerDesc *copy = target->result->ri_TrigDesc;

	for (int i = 0; i < copy->numtriggers; i++)
	{
		copy->triggers[i].tgenabled = TRIGGER_DISABLED;
		if (copy->triggers[i].tgdeferrable == deferrable)
			copy->triggers[i].tgenabled = target->trigger_states[i];
	}
}

/* Each row is a statement of its own, so a transition table holds just that row. */
static void
queue_events(RowTarget *target, ItemPointer old, TupleTableSlot *row, bool with_transition_tables)
{
	TransitionCaptureState *tables = NULL;
	CmdType command = old == NULL ? CMD_INSERT : CMD_UPDATE;

	AfterTriggerBeginQuery();
	if (with_transition_tables)
		tables = MakeTransitionCaptureState(target->result->ri_TrigDesc,
											RelationGetRelid(target->relation),
											row == NULL ? CMD_DELETE : command);
	if (old == NULL)
		ExecARInsertTriggers(target->estate, target->result, row, NIL, tables);
	else if (row == NULL)
		ExecARDeleteTriggers(target->estate, target->result, old, NULL, tables, false);
	else
		ExecARUpdateTriggers(target->estate, target->result, NULL, NULL, old, NULL, row, NIL,
							 tables, false);
	if (tables != NULL)
		pfree(tables);
}

static void
defer_queued_events(RowTarget *target)
{
	ConstraintsSetStmt all_deferred = {.type = T_ConstraintsSetStmt, .deferred = true};
	Oid user;
	int security;

	/* Whatever the role's code asked for, none of them may fire while it is unrestricted. */
	AfterTriggerSetState(&all_deferred);
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(user, security & ~SECURITY_RESTRICTED_OPERATION);
	AfterTriggerEndQuery(target->estate);
	SetUserIdAndSecContext(user, security);
	target->applier->txn.deferring_role = target->role;
}

void
row_triggers_after(RowTarget *target, ItemPointer old, TupleTableSlot *row)
{
	if (target->defers_triggers)
	{
		enable_only(target, true);
		queue_events(target, old, row, false);
		defer_queued_events(target);
		enable_only(target, false);
	}
	queue_events(target, old, row, target->has_transition_tables);
	AfterTriggerEndQuery(target->estate);
}

void
row_triggers_fire_deferred(Applier *applier)
{
	if (!OidIsValid(applier->txn.deferring_role))
		return;
	row_role_enter(applier, applier->txn.deferring_role);
	CommandCounterIncrement();
	AfterTriggerFireDeferred();
	row_role_leave(applier);
	applier->txn.deferring_role = InvalidOid;
}
