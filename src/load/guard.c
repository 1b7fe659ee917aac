/*
 * guard.c
 *		Keeping a role's code from running as a superuser while its objects are defined.
 *
 * An owner often could not create what it owns: it may have been given the object, or have lost a
 * right since.  So a load's statements start as the replicat's superuser.  Nearly all of them only
 * store their expressions.  The few that evaluate one (a domain's check on a constant, a function
 * that the planner folds) become the owner as the executor prepares the call, for what is left of
 * the statement.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/syscache.h"

#include "apply/ddl.h"
#include "load/guard.h"

/* Set from before apply_record runs a statement; watching, only while it does. */
static const LoadRecord *guarded;
static bool watching;

static object_access_hook_type next_access_hook;
static ProcessUtility_hook_type next_utility_hook;

static void
refuse_promotion(const LoadRecord *definition)
{
	Oid owner = definition->owner ? get_role_oid(definition->owner, true) : InvalidOid;

	if (OidIsValid(owner) && !definition->owner_is_superuser && superuser_arg(owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("role \"%s\" is a superuser on the target, but not on the source",
					   definition->owner),
				errdetail("The load would hand that right to whoever has the role on the source."),
				errhint("Make it NOSUPERUSER here, or give the replicat a run_as role."));
}

/* The role to call a function as; InvalidOid to stay as it is. */
static Oid
role_for(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc form;
	Oid role;
	bool harmless;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	form = (Form_pg_proc) GETSTRUCT(tuple);
	role = form->proowner;
	harmless = form->provolatile == PROVOLATILE_IMMUTABLE &&
			   (form->prolang == INTERNALlanguageId || form->prolang == ClanguageId);
	ReleaseSysCache(tuple);
	if (harmless)
		return InvalidOid;
	refuse_promotion(guarded);
	if (guarded->owner && !guarded->owner_is_superuser)
		return get_role_oid(guarded->owner, false);
	return superuser_arg(role) ? InvalidOid : role;
}

static void
step_down(ObjectAccessType access, Oid classid, Oid objid, int column, void *argument)
{
	Oid role =
		watching && access == OAT_FUNCTION_EXECUTE && superuser() ? role_for(objid) : InvalidOid;

	if (OidIsValid(role))
	{
		Oid user;
		int security;

		GetUserIdAndSecContext(&user, &security);
		SetUserIdAndSecContext(role, security | SECURITY_LOCAL_USERID_CHANGE |
										 SECURITY_RESTRICTED_OPERATION);
	}
	if (next_access_hook)
		next_access_hook(access, classid, objid, column, argument);
}

/* The server itself refreshes a view as its owner, and an extension's script is trusted. */
static bool
needs_watching(const Node *tree)
{
	return guarded && !watching && !IsA(tree, RefreshMatViewStmt) &&
		   !IsA(tree, CreateExtensionStmt);
}

static void
watch_utility(PlannedStmt *plan, const char *text, bool read_only, ProcessUtilityContext context,
			  ParamListInfo params, QueryEnvironment *environment, DestReceiver *destination,
			  QueryCompletion *completion)
{
	ProcessUtility_hook_type run = next_utility_hook ? next_utility_hook : standard_ProcessUtility;
	bool was_watching = watching;
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	watching |= needs_watching(plan->utilityStmt);
	PG_TRY();
	{
		run(plan, text, read_only, context, params, environment, destination, completion);
	}
	PG_FINALLY();
	{
		if (watching && !was_watching)
			SetUserIdAndSecContext(user, security);
		watching = was_watching;
	}
	PG_END_TRY();
}

static void
install_hooks(void)
{
	static bool installed = false;

	if (installed)
		return;
	next_access_hook = object_access_hook;
	object_access_hook = step_down;
	next_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = watch_utility;
	installed = true;
}

bool
guard_apply(Applier *applier, const LoadRecord *definition)
{
	volatile bool applied = false;

	/* Under run_as nothing changes hands: that role owns it all, with its own rights. */
	if (OidIsValid(applier->run_as))
		return apply_record(applier, definition->record);
	install_hooks();
	guarded = definition;
	PG_TRY();
	{
		applied = apply_record(applier, definition->record);
	}
	PG_FINALLY();
	{
		guarded = NULL;
	}
	PG_END_TRY();
	if (applied)
		refuse_promotion(definition);
	return applied;
}
