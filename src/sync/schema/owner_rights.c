/*
 * owner_rights.c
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

#include "apply/ddl/ddl_apply.h"
#include "sync/schema/owner_rights.h"
#include "sync/job/second_try.h"

typedef struct OwnerRights
{
	const LoadRecord *definition; /* NULL outside apply_as_owner */
	bool keeps_owners;			  /* else run_as owns it all, with its own rights */
	bool running;				  /* the statement itself, not what apply_record does around it */
	bool watching;
} OwnerRights;

/* The arguments of ProcessUtility. */
typedef struct Utility
{
	PlannedStmt *plan;
	const char *text;
	bool read_only;
	ProcessUtilityContext context;
	ParamListInfo params;
	QueryEnvironment *environment;
	DestReceiver *destination;
	QueryCompletion *completion;
} Utility;

static OwnerRights rights;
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
	refuse_promotion(rights.definition);
	if (rights.definition->owner && !rights.definition->owner_is_superuser)
		return get_role_oid(rights.definition->owner, false);
	return superuser_arg(role) ? InvalidOid : role;
}

static void
step_down(ObjectAccessType access, Oid classid, Oid objid, int column, void *argument)
{
	Oid role = rights.watching && access == OAT_FUNCTION_EXECUTE && superuser() ? role_for(objid)
																				: InvalidOid;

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

static void
run_utility(const void *argument)
{
	const Utility *call = argument;

	next_utility_hook(call->plan, call->text, call->read_only, call->context, call->params,
					  call->environment, call->destination, call->completion);
}

/* The server itself refreshes a view as its owner, and an extension's script is trusted. */
static void
run_watched(Utility *call)
{
	const Node *tree = call->plan->utilityStmt;
	Oid owner =
		rights.definition->owner ? get_role_oid(rights.definition->owner, true) : InvalidOid;
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	call->read_only = true; /* a second try needs the tree as it was */
	rights.running = true;
	rights.watching =
		rights.keeps_owners && !IsA(tree, RefreshMatViewStmt) && !IsA(tree, CreateExtensionStmt);
	run_with_second_try(run_utility, call, rights.keeps_owners && OidIsValid(owner) ? owner : user);
	SetUserIdAndSecContext(user, security);
}

static void
watch_utility(PlannedStmt *plan, const char *text, bool read_only, ProcessUtilityContext context,
			  ParamListInfo params, QueryEnvironment *environment, DestReceiver *destination,
			  QueryCompletion *completion)
{
	Utility call = {plan, text, read_only, context, params, environment, destination, completion};

	if (rights.definition == NULL || rights.running)
	{
		run_utility(&call);
		return;
	}
	PG_TRY();
	{
		run_watched(&call);
	}
	PG_FINALLY();
	{
		rights.running = rights.watching = false;
	}
	PG_END_TRY();
}

void
owner_rights_init(void)
{
	next_access_hook = object_access_hook;
	object_access_hook = step_down;
	next_utility_hook = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = watch_utility;
}

bool
apply_as_owner(Applier *applier, const LoadRecord *definition)
{
	volatile bool applied = false;

	rights = (OwnerRights){.definition = definition, .keeps_owners = !OidIsValid(applier->run_as)};
	PG_TRY();
	{
		applied = apply_record(applier, definition->record);
	}
	PG_FINALLY();
	{
		rights.definition = NULL;
	}
	PG_END_TRY();
	if (applied && rights.keeps_owners)
		refuse_promotion(definition);
	return applied;
}
