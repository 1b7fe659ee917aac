/*
 * ddl_session.c
 *		Running a statement as the source's connection did: its role, settings and clock.
 *
 * The clock matters because 'now' and 'today' are fixed when a statement is analyzed, and so
 * become part of a default, a view or a partition bound.
 *
 * Security flags keep a role's code from leaving the role, but a transaction must start with none
 * set.  So in a command that commits on its own they are cleared at each commit, and set again as
 * soon as the executor prepares any function call.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "apply/ddl/ddl_job.h"
#include "ddl/clauses.h"
#include "publish/session.h"

typedef struct DdlSession
{
	Oid role;
	Oid worker;
	int worker_security;
	TimestampTz transaction_time;
	TimestampTz statement_time;
	int security;	/* the flags for the statement that is running */
	int nest_level; /* 0 for a command whose commits would end it */
	List *previous; /* of Setting, to be put back after such a command */
} DdlSession;

static object_access_hook_type next_access_hook;

/* A setting that only a superuser may change is passed over for any other role. */
static void
set(const Setting *setting, GucAction action, bool required)
{
	(void) set_config_option(setting->name, setting->value, superuser() ? PGC_SUSET : PGC_USERSET,
							 PGC_S_SESSION, action, true, required ? ERROR : LOG, false);
}

static const char *
value_if_other(const Setting *setting)
{
	const char *value = GetConfigOption(setting->name, true, false);

	return value && strcmp(value, setting->value) != 0 ? value : NULL;
}

/* Returns the nest level that ends it. */
int
session_read_as(const DdlRecord *record)
{
	static const Setting quiet = {"escape_string_warning", "off"};
	int nest_level = NewGUCNestLevel();

	foreach_ptr (const Setting, setting, record->settings)
	{
		if (session_setting_use(setting->name) == SETTING_LEXICAL && value_if_other(setting))
		{
			set(setting, GUC_ACTION_SAVE, true);
			set(&quiet, GUC_ACTION_SAVE, true);
		}
	}
	return nest_level;
}

/* InvalidOid if the source's role has no namesake here. */
static Oid
role_of(const DdlJob *job)
{
	if (OidIsValid(job->applier->run_as))
		return job->applier->run_as;
	return job->record->role ? get_role_oid(job->record->role, true) : GetUserId();
}

void
session_check_role(const DdlJob *job)
{
	const DdlRecord *record = job->record;
	Oid role = role_of(job);

	if (record->role && !record->superuser && !OidIsValid(job->applier->run_as) &&
		OidIsValid(role) && superuser_arg(role))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("role \"%s\" is a superuser on the target but not on the source", record->role),
			errhint("Make the two alike, or give the replicat a run_as role."));
}

static void
adopt(DdlSession *session, const Setting *setting, bool required)
{
	const char *value = value_if_other(setting);
	Setting *previous;

	if (value == NULL)
		return;
	if (session->nest_level)
	{
		set(setting, GUC_ACTION_SAVE, required);
		return;
	}
	previous = palloc(sizeof(Setting));
	*previous = (Setting){setting->name, pstrdup(value)};
	session->previous = lappend(session->previous, previous);
	set(setting, GUC_ACTION_SET, required);
}

static char *
search_path_of(List *schemas)
{
	StringInfoData path;

	initStringInfo(&path);
	foreach_ptr (const char, schema, schemas)
		appendStringInfo(&path, "%s%s", path.len ? ", " : "", quote_identifier(schema));
	return path.data;
}

static void
adopt_settings(DdlSession *session, const DdlJob *job)
{
	foreach_ptr (const Setting, setting, job->record->settings)
	{
		SettingUse use = session_setting_use(setting->name);

		if (use != SETTING_UNKNOWN)
			adopt(session, setting, use != SETTING_OPTIONAL);
	}
	adopt(session, &(Setting){"search_path", search_path_of(job->verdict->search_path)}, true);

	/* The source has checked them, and they may name what only the source has. */
	adopt(session, &(Setting){"check_function_bodies", "off"}, true);
	adopt(session, &(Setting){"escape_string_warning", "off"}, true);
}

void
session_enter(DdlJob *job)
{
	Oid role = role_of(job);
	DdlSession *session;

	if (!OidIsValid(role))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("role \"%s\" does not exist", job->record->role),
				errdetail("It ran the statement on the source."));

	job->applier->txn.session = session = palloc0(sizeof(DdlSession));
	session->role = role;
	GetUserIdAndSecContext(&session->worker, &session->worker_security);
	session->transaction_time = GetCurrentTransactionStartTimestamp();
	session->statement_time = GetCurrentStatementStartTimestamp();

	session->nest_level = job->commits ? 0 : NewGUCNestLevel();

	if (job->record->transaction_time != 0)
		applier_set_clock(job->record->transaction_time, job->record->statement_time);
	SetUserIdAndSecContext(role, session->worker_security | SECURITY_LOCAL_USERID_CHANGE);
	adopt_settings(session, job);
}

static bool
sets_role(List *options)
{
	foreach_node (DefElem, option, options)
	{
		const Node *argument = option->arg;

		if (argument && IsA(argument, VariableSetStmt) && ((VariableSetStmt *) argument)->name &&
			strcmp(((VariableSetStmt *) argument)->name, "role") == 0)
			return true;
	}
	return false;
}

static bool
in_pg_temp(const RangeVar *table)
{
	return table->schemaname && strcmp(table->schemaname, "pg_temp") == 0;
}

/*
 * The steps of a stand-in that make a relation: its table with no columns, an identity's sequence.
 */
static bool
is_bare_temporary(const Node *tree)
{
	const CreateStmt *create = (const CreateStmt *) tree;
	const AlterTableStmt *alter = (const AlterTableStmt *) tree;

	if (IsA(tree, CreateStmt))
		return in_pg_temp(create->relation) && !create->tableElts && !create->inhRelations &&
			   !create->partspec;
	return ddl_subcommand(tree, AT_AddIdentity) && list_length(alter->cmds) == 1 &&
		   in_pg_temp(alter->relation);
}

/* SECURITY_LOCAL_USERID_CHANGE is what keeps a role's code from leaving the role. */
static int
security_for(const DdlJob *job, const Node *tree)
{
	/* These run no code, and cannot store a setting of "role" under either flag. */
	if (IsA(tree, AlterRoleSetStmt) || IsA(tree, AlterDatabaseSetStmt) ||
		IsA(tree, AlterFunctionStmt))
		return 0;
	if (IsA(tree, CreateFunctionStmt) && sets_role(((const CreateFunctionStmt *) tree)->options) &&
		superuser_arg(job->applier->txn.session->role))
		return 0;

	/* These make temporary tables, and either run no role's code or restrict it themselves. */
	if (is_bare_temporary(tree) || IsA(tree, RefreshMatViewStmt) ||
		IsA(tree, CreateExtensionStmt) || IsA(tree, AlterExtensionStmt))
		return SECURITY_LOCAL_USERID_CHANGE;

	return SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION;
}

void
session_restrict(const DdlJob *job, const Node *tree)
{
	DdlSession *session = job->applier->txn.session;

	session->security = session->worker_security | security_for(job, tree);
	SetUserIdAndSecContext(session->role, session->security);
}

static bool
is_running_ddl(void)
{
	return MyApplier != NULL && MyApplier->txn.session != NULL && !proc_exit_inprogress;
}

static void
clear_flags_at_commit(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_COMMIT && is_running_ddl())
		SetUserIdAndSecContext(MyApplier->txn.session->role, 0);
}

static void
set_flags_for_code(ObjectAccessType access, Oid classid, Oid objid, int column, void *argument)
{
	if (access == OAT_FUNCTION_EXECUTE && is_running_ddl() && !InLocalUserIdChange() &&
		!InSecurityRestrictedOperation())
		SetUserIdAndSecContext(GetUserId(), MyApplier->txn.session->security);
	if (next_access_hook != NULL)
		next_access_hook(access, classid, objid, column, argument);
}

void
session_init(void)
{
	session_capture_init(is_running_ddl);
	RegisterXactCallback(clear_flags_at_commit, NULL);
	next_access_hook = object_access_hook;
	object_access_hook = set_flags_for_code;
}

void
session_leave(DdlJob *job, bool rolled_back)
{
	DdlSession *session = job->applier->txn.session;

	if (session == NULL)
		return;
	job->applier->txn.session = NULL;
	SetUserIdAndSecContext(session->worker, session->worker_security);
	applier_set_clock(session->transaction_time, session->statement_time);

	if (session->nest_level && !rolled_back)
		AtEOXact_GUC(false, session->nest_level);
	foreach_ptr (const Setting, setting, session->previous)
		set(setting, GUC_ACTION_SET, true);
}
