/*
 * pending.c
 *		What a transaction does to workers, origins and slots, which no rollback would undo.
 *
 * Whatever can fail or wait is done just before the commit, where an error still rolls all back.
 * After the commit only shared memory changes.  Such a transaction cannot be prepared, since the
 * connection that finishes it would know nothing of this list.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "admin/pending.h"
#include "remote/ask.h"
#include "remote/named_slot.h"
#include "shmem/control.h"
#include "shmem/shared.h"
#include "shmem/table_stats.h"
#include "store/catalog.h"
#include "store/origin.h"
#include "store/saved_position.h"
#include "store/slots.h"

typedef enum ActionKind
{
	ACTION_RESTART,
	ACTION_WAKE,
	ACTION_ENTER,
	ACTION_ORIGIN,
	ACTION_SLOT,
	ACTION_CLAIM,
	ACTION_DROP_SLOT,
	ACTION_HALT,
	ACTION_DROP
} ActionKind;

typedef struct Action
{
	ActionKind kind;
	SubTransactionId subtransaction; /* later ones have higher numbers */
	Oid database;
	const char *name; /* of the process or slot */
	XLogRecPtr position;
	Source *source;
	const char *shown_source; /* masked; set if a slot that cannot be dropped is to be left */
	bool halted;			  /* a worker was sent away, and a rollback must bring it back */
	ReplicatState *state;	  /* of the replicat, read just before the commit */
} Action;

/* In TopTransactionContext, in the order of the calls. */
static List *actions;

static void
halt(Action *action)
{
	action->halted = true;
	action->halted = worker_halt(action->database, action->name);
}

static void
prepare_restart(Action *action)
{
	halt(action);
	action->state = catalog_installed() ? replicat_state(action->name) : NULL;
	if (action->state == NULL || action->state->started || action->state->copied)
		return;
	replicat_save_position(action->name);
	saved_position_stop_watching(action->name);
}

static void
prepare_drop(const Action *action)
{
	List *abandoned = action->name ? NIL : shared_copies(action->database);

	origin_drop(action->database, action->name);
	if (action->name == NULL && action->database == MyDatabaseId)
		slots_abandon();
	foreach_ptr (const SharedProcess, entry, abandoned)
	{
		if (NameStr(entry->slot_name)[0] != '\0')
			slot_warn_left(NameStr(entry->slot_name), entry->source);
	}
}

static void
forget_process(Oid database, const char *name)
{
	shared_forget(database, name);
	table_stats_forget(database, name, InvalidOid);
}

static void
before_commit(Action *action)
{
	if (action->kind == ACTION_RESTART)
		prepare_restart(action);
	else if (action->kind == ACTION_ENTER)
		forget_process(MyDatabaseId, action->name); /* a dropped process may have had the name */
	else if (action->kind == ACTION_ORIGIN)
		origin_create(action->name, action->position);
	else if (action->kind == ACTION_DROP)
		prepare_drop(action);
}

static void
finish_restart(const ReplicatState *state)
{
	if (state != NULL && replicat_enrol(state) && state->started)
	{
		worker_want(MyDatabaseId, state->name);
		worker_await(state->name);
	}
	shared_announce();
}

static void
after_commit(const Action *action)
{
	if (action->kind == ACTION_RESTART)
		finish_restart(action->state);
	else if (action->kind == ACTION_WAKE)
		worker_wake(action->name);
	else if (action->kind == ACTION_ENTER)
		shared_add(action->name);
	else if (action->kind == ACTION_DROP)
		forget_process(action->database, action->name);
}

/* A rollback is under way, so an error must not get out. */
static void
drop_new_slot(const Action *action)
{
	if (!source_try_drop_slot(action->source, action->name))
		ereport(WARNING, errmsg("could not drop the new slot \"%s\" on the source", action->name),
				errhint("Run SELECT pg_drop_replication_slot('%s') there.", action->name));
}

static void
release_claim(const Action *action)
{
	if (!named_slot_try_release(action->source, action->name))
		ereport(WARNING, errmsg("could not release slot \"%s\" on the source", action->name),
				errhint("Run SELECT ddlgate.release_slot('%s') there.", action->name));
}

/* Only the connection is used, so an error that is passed over leaves nothing to undo. */
static void
drop_old_slot(const Action *action)
{
	MemoryContext context = CurrentMemoryContext;
	volatile bool is_dropped = false;

	PG_TRY();
	{
		if (slot_is_named(action->name))
			named_slot_drop(action->source, action->name);
		else
			source_drop_slot(action->source, action->name);
		is_dropped = true;

		/* If this fails, the next request of any replicat clears them. */
		(void) ask_for_logging(action->source, "", action->name, "[]");
	}
	PG_CATCH();
	{
		if ((action->shown_source == NULL && !is_dropped) || geterrcode() == ERRCODE_QUERY_CANCELED)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
		if (!is_dropped)
			slot_warn_left(action->name, action->shown_source);
	}
	PG_END_TRY();
}

static void
prepare_commit(void)
{
	foreach_ptr (Action, action, actions)
		before_commit(action);
	foreach_ptr (const Action, action, actions)
	{
		if (action->kind == ACTION_DROP_SLOT)
			drop_old_slot(action);
	}
}

static void
roll_back_from(SubTransactionId first)
{
	while (actions != NIL && ((Action *) llast(actions))->subtransaction >= first)
	{
		const Action *action = llast(actions);

		actions = list_delete_last(actions);
		if (action->halted)
			worker_want(action->database, action->name);
		if (action->kind == ACTION_SLOT)
			drop_new_slot(action);
		if (action->kind == ACTION_CLAIM)
			release_claim(action);
	}
}

static void
end_transaction(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_PRE_PREPARE && actions != NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot PREPARE a transaction that has changed ddlgate's processes"));
	if (event == XACT_EVENT_PRE_COMMIT)
		prepare_commit();
	else if (event == XACT_EVENT_COMMIT)
	{
		foreach_ptr (const Action, action, actions)
			after_commit(action);
		actions = NIL;
	}
	else if (event == XACT_EVENT_ABORT)
		roll_back_from(InvalidSubTransactionId);
}

static void
end_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *argument)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		roll_back_from(id);
}

static Action *
add_action(ActionKind kind, Oid database, const char *name)
{
	MemoryContext context = MemoryContextSwitchTo(TopTransactionContext);
	Action *action = palloc0(sizeof(Action));

	action->kind = kind;
	action->subtransaction = GetCurrentSubTransactionId();
	action->database = database;
	action->name = name ? pstrdup(name) : NULL;
	actions = lappend(actions, action);
	MemoryContextSwitchTo(context);
	return action;
}

void
pending_restart(const char *name)
{
	add_action(ACTION_RESTART, MyDatabaseId, name);
}

void
pending_halt(Oid database, const char *name)
{
	halt(add_action(ACTION_HALT, database, name));
}

void
pending_wake(const char *name)
{
	add_action(ACTION_WAKE, MyDatabaseId, name);
}

void
pending_enter(const char *name)
{
	add_action(ACTION_ENTER, MyDatabaseId, name);
}

void
pending_origin(const char *name, XLogRecPtr position)
{
	add_action(ACTION_ORIGIN, MyDatabaseId, name)->position = position;
}

void
pending_slot(Source *source, const char *slot)
{
	add_action(ACTION_SLOT, MyDatabaseId, slot)->source = source;
}

void
pending_claim(Source *source, const char *slot)
{
	add_action(ACTION_CLAIM, MyDatabaseId, slot)->source = source;
}

void
pending_drop_slot(Source *source, const ReplicatState *state, bool force)
{
	Action *action = add_action(ACTION_DROP_SLOT, MyDatabaseId, state->slot_name);

	action->source = source;
	if (force)
		action->shown_source = MemoryContextStrdup(TopTransactionContext, state->source);
}

void
pending_drop(Oid database, const char *name)
{
	List *entries = shared_copies(database);

	foreach_ptr (SharedProcess, process, entries)
	{
		const char *entered = NameStr(process->name);

		if (name == NULL || strcmp(entered, name) == 0)
			pending_halt(database, entered);
	}
	add_action(ACTION_DROP, database, name);
}

bool
pending_has_origin(const char *name)
{
	foreach_ptr (const Action, action, actions)
	{
		if (action->kind == ACTION_ORIGIN && strcmp(action->name, name) == 0)
			return true;
	}
	return false;
}

void
pending_init(void)
{
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(end_subtransaction, NULL);
}
