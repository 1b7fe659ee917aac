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
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_role.h"
#include "apply/heap/row_triggers.h"
#include "util/compat.h"

/* Whose triggers may be in the queue. */
static Oid deferring_role = InvalidOid;

bool
row_trigger_fires(const Trigger *trigger)
{
	return trigger->tgenabled == TRIGGER_FIRES_ALWAYS ||
		   trigger->tgenabled == TRIGGER_FIRES_ON_REPLICA;
}

void
row_triggers_open(RowTarget *target)
{
	const TriggerDesc *triggers = target->result->ri_TrigDesc;
	bool any = false;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (row_trigger_fires(trigger) && TRIGGER_FOR_ROW(trigger->tgtype))
		{
			any = true;
			target->defers_triggers |= trigger->tgdeferrable;
		}
	}
	if (!any)
	{
		target->result->ri_TrigDesc = NULL;
		return;
	}
	target->runs_code = true;
	compat_init_epq(&target->epq, target->estate);
}

Oid
row_triggers_deferring_role(void)
{
	return deferring_role;
}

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
	const TriggerDesc *original = target->relation->trigdesc;
	TriggerDesc *copy = target->result->ri_TrigDesc;

	for (int i = 0; i < copy->numtriggers; i++)
	{
		copy->triggers[i].tgenabled = TRIGGER_DISABLED;
		if (copy->triggers[i].tgdeferrable == deferrable)
			copy->triggers[i].tgenabled = original->triggers[i].tgenabled;
	}
}

static void
queue_events(RowTarget *target, ItemPointer old, TupleTableSlot *row)
{
	AfterTriggerBeginQuery();
	if (old == NULL)
		ExecARInsertTriggers(target->estate, target->result, row, NIL, NULL);
	else if (row == NULL)
		ExecARDeleteTriggers(target->estate, target->result, old, NULL, NULL, false);
	else
		ExecARUpdateTriggers(target->estate, target->result, NULL, NULL, old, NULL, row, NIL, NULL,
							 false);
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
	deferring_role = target->role;
}

void
row_triggers_after(RowTarget *target, ItemPointer old, TupleTableSlot *row)
{
	if (target->defers_triggers)
	{
		enable_only(target, true);
		queue_events(target, old, row);
		defer_queued_events(target);
		enable_only(target, false);
	}
	queue_events(target, old, row);
	AfterTriggerEndQuery(target->estate);
}

void
row_triggers_fire_deferred(void)
{
	if (!OidIsValid(deferring_role))
		return;
	row_role_enter(deferring_role);
	CommandCounterIncrement();
	AfterTriggerFireDeferred();
	row_role_leave();
	deferring_role = InvalidOid;
}

void
row_triggers_forget(void)
{
	deferring_role = InvalidOid;
}
