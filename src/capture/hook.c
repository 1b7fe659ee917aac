/*
 * hook.c
 *		Where the server calls capture: the utility hook, the object hook and the event triggers.
 *
 * The utility hook keeps a stack of the statements that are running, so that DDL in a function is
 * recorded and the call is not.  What the server runs as part of a statement (an implicit index,
 * an extension's script) stays in that statement's frame.  The object hook tells the innermost
 * frame of each catalog change.  The event triggers close it before users' own triggers act on
 * its result; a statement that fires none is closed when it returns.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_largeobject.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "capture/capture.h"
#include "capture/copies.h"
#include "capture/create_as.h"
#include "capture/fence.h"
#include "capture/frame_life.h"
#include "capture/renames.h"
#include "publish/excluded_users.h"
#include "secrets/log_mask.h"
#include "secrets/secrets.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "store/user_rows.h"

PG_FUNCTION_INFO_V1(ddlgate_statement_done);

static ProcessUtility_hook_type next_utility = NULL;
static object_access_hook_type next_object_access = NULL;
static bool hooks_installed = false;
static Frame *innermost = NULL;

static bool
needs_frame(const Node *tree, ProcessUtilityContext context)
{
	if (creating_extension || IsBinaryUpgrade || !IsTransactionState())
		return false;

	/* The target need not reach the foreign server: it is told what was found there. */
	if (context == PROCESS_UTILITY_SUBCOMMAND && innermost)
		return innermost->import_schema && IsA(tree, CreateForeignTableStmt);

	if (ddl_policy(tree) == DDL_POLICY_NONE && create_as_within(tree) == NULL)
		return false;

	/* A catalog that awaits its update stops DDL, which would be lost, but not VACUUM. */
	if (ddl_policy(tree) == DDL_POLICY_LOCAL && !catalog_usable())
		return false;
	return rule_store_extracts() != NIL;
}

static void
capture_utility(PlannedStmt *planned, const char *source, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				DestReceiver *destination, QueryCompletion *completion)
{
	Frame *frame;

	if (IsA(planned->utilityStmt, AlterExtensionContentsStmt) && !XactReadOnly)
		relation_note_membership((const AlterExtensionContentsStmt *) planned->utilityStmt);
	if (!needs_frame(planned->utilityStmt, context))
	{
		next_utility(planned, source, read_only_tree, context, params, environment, destination,
					 completion);
		return;
	}

	if (ddl_sets_password(planned->utilityStmt))
		log_hide_statement();
	innermost = frame = frame_begin(innermost, planned, source, params);
	PG_TRY();
	{
		fence_check_statement(frame);
		if (frame->recorded)
			excluded_user_mark();
		renames_begin(planned->utilityStmt);
		copies_protect(planned->utilityStmt);
		next_utility(planned, source, read_only_tree, context, params, environment, destination,
					 completion);
		/* Its own commits have let a switchover in. */
		if (frame->has_committed)
			fence_check_statement(frame);
		frame_finish(frame);
	}
	PG_FINALLY();
	{
		innermost = frame->outer;
		if (CurrentMemoryContext == frame->context)
			MemoryContextSwitchTo(CurTransactionContext);
		MemoryContextDelete(frame->context);
	}
	PG_END_TRY();
}

/* A backend that is ended leaves its frames behind, and then drops its temporary objects. */
static bool
is_in_statement(void)
{
	return innermost != NULL && !proc_exit_inprogress;
}

static void
capture_object_access(ObjectAccessType access, Oid classid, Oid objid, int subid, void *argument)
{
	if (next_object_access)
		next_object_access(access, classid, objid, subid, argument);

	if (!is_in_statement() || innermost->finished || classid == LargeObjectRelationId)
		return;
	if (innermost->recorded)
		fence_check_effect(access, classid, objid, subid);
	if (access == OAT_POST_CREATE || access == OAT_POST_ALTER || access == OAT_DROP ||
		access == OAT_TRUNCATE)
		frame_see(innermost, access, classid, objid);
}

static void
capture_transaction_event(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_PRE_COMMIT && is_in_statement())
		frame_before_commit(innermost);
}

Datum
ddlgate_statement_done(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("ddlgate.statement_done() can only be called as an event trigger"));

	if (creating_extension)
		PG_RETURN_VOID();
	if (innermost)
		frame_finish(innermost);
	else if (!hooks_installed && rule_store_extracts() != NIL)
		ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this statement is not replicated, because ddlgate is not preloaded"),
				errhint("Add ddlgate to shared_preload_libraries, restart the server, and repeat "
						"the statement on each target."));
	PG_RETURN_VOID();
}

void
capture_init(void)
{
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = capture_utility;
	next_object_access = object_access_hook;
	object_access_hook = capture_object_access;
	RegisterXactCallback(capture_transaction_event, NULL);
	hooks_installed = true;
}
