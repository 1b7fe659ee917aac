/*
 * removal.c
 *		What happens to processes when the extension is updated or dropped, or its database is.
 *
 * Workers, origins and forced replica identities go with it.  Slots stay, since their server may
 * be out of reach, and a warning names each.  While the extension is dropped, or updated from an
 * unknown version, it is hidden from the rest of the library, so that a catalog of the wrong
 * version cannot stop the two commands that mend it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"

#include "admin/pending.h"
#include "admin/removal.h"
#include "publish/identity.h"
#include "store/catalog.h"
#include "store/process.h"

static ProcessUtility_hook_type next_utility;
static object_access_hook_type previous_access_hook;

/* Lock and return the replicats.  Just after a server start they have no shared entries yet. */
static List *
lock_replicats(void)
{
	List *states = replicat_states();

	foreach_ptr (ReplicatState, state, states)
	{
		process_lock(state->name, ExclusiveLock);
		replicat_enrol(state);
	}
	return states;
}

static void
empty_extension(void)
{
	bool usable = catalog_usable();

	if (usable)
		lock_replicats();
	pending_drop(MyDatabaseId, NULL);
	if (usable)
	{
		catalog_execute("DELETE FROM ddlgate.rule; DELETE FROM ddlgate.process", 0, NULL);
		identity_review_all();
	}
}

static bool
names_owner(List *roles)
{
	foreach_ptr (const RoleSpec, role, roles)
	{
		if (catalog_installed() && get_rolespec_oid(role, true) == catalog_owner())
			return true;
	}
	return false;
}

static bool
drops_extension(Node *tree)
{
	DropStmt *drop = (DropStmt *) tree;

	if (IsA(tree, DropOwnedStmt))
		return names_owner(((DropOwnedStmt *) tree)->roles);
	return IsA(tree, DropStmt) &&
		   (drop->removeType == OBJECT_EXTENSION ||
			(drop->removeType == OBJECT_SCHEMA && drop->behavior == DROP_CASCADE)) &&
		   list_member(drop->objects, makeString("ddlgate"));
}

static bool
updates_extension(Node *tree)
{
	return IsA(tree, AlterExtensionStmt) &&
		   strcmp(((AlterExtensionStmt *) tree)->extname, "ddlgate") == 0;
}

/* False if the server is about to refuse the statement, or to skip it. */
static bool
may_change_extension(void)
{
	return !XactReadOnly && catalog_installed() && has_privs_of_role(GetUserId(), catalog_owner());
}

/*
 * The workers go before the update takes any lock on a table, which their open transactions might
 * hold or come to need.  When it commits they start again, on the new catalog.
 */
static void
pause_replicats(void)
{
	List *states = catalog_usable() ? lock_replicats() : NIL;

	foreach_ptr (const ReplicatState, state, states)
	{
		pending_halt(MyDatabaseId, state->name);
		pending_restart(state->name);
	}
}

static void
watch_utility(PlannedStmt *statement, const char *text, bool read_only_tree,
			  ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
			  DestReceiver *destination, QueryCompletion *completion)
{
	bool drops = drops_extension(statement->utilityStmt);
	bool updates = updates_extension(statement->utilityStmt);

	if (!(drops || updates) || !may_change_extension())
	{
		next_utility(statement, text, read_only_tree, context, params, environment, destination,
					 completion);
		return;
	}

	if (drops)
		empty_extension();
	else
		pause_replicats();

	catalog_hide(drops || !catalog_usable());
	PG_TRY();
	{
		next_utility(statement, text, read_only_tree, context, params, environment, destination,
					 completion);
	}
	PG_FINALLY();
	{
		catalog_hide(false);
	}
	PG_END_TRY();
	if (updates)
	{
		catalog_invalidate();
		CommandCounterIncrement();
	}
}

/* DROP DATABASE comes here once it has checked rights, and before it looks for connections. */
static void
watch_drops(ObjectAccessType access, Oid class_id, Oid object_id, int sub_id, void *argument)
{
	if (previous_access_hook)
		previous_access_hook(access, class_id, object_id, sub_id, argument);
	if (access == OAT_DROP && class_id == DatabaseRelationId && object_id != MyDatabaseId)
		pending_drop(object_id, NULL);
}

void
removal_init(void)
{
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = watch_utility;
	previous_access_hook = object_access_hook;
	object_access_hook = watch_drops;
}
