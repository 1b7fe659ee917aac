/*
 * call.c
 *		What the functions that manage processes do before anything else.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "admin/call.h"
#include "shmem/shared.h"
#include "store/catalog.h"
#include "store/slots.h"

void
call_require_superuser(void)
{
	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to manage ddlgate's processes"),
				errdetail("Only superusers may manage extracts and replicats."));
	catalog_require();
}

void
call_require_manager(void)
{
	call_require_superuser();
	PreventCommandIfReadOnly("a change to ddlgate's processes");
}

void
call_require_operator(void)
{
	catalog_require();
	PreventCommandIfReadOnly("a change to ddlgate's processes");
}

void
call_require_argument(FunctionCallInfo fcinfo, int number, const char *name)
{
	if (PG_ARGISNULL(number))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name));
}

char *
call_text(FunctionCallInfo fcinfo, int number, const char *name)
{
	call_require_argument(fcinfo, number, name);
	return call_optional_text(fcinfo, number);
}

char *
call_optional_text(FunctionCallInfo fcinfo, int number)
{
	return PG_ARGISNULL(number) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(number));
}

void
call_check_name(const char *name)
{
	size_t length = strlen(name);

	if (length == 0 || length > PROCESS_NAME_MAX ||
		strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != length)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid process name \"%s\"", name),
				errhint("A name is 1 to %d lower-case letters, digits and underscores.",
						PROCESS_NAME_MAX));
}

void
call_claim_name(const char *name)
{
	call_check_name(name);
	process_lock(name, ExclusiveLock);
	if (process_exists(name))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("process \"%s\" already exists", name),
				errhint("Extracts and replicats share one name space in a database."));
	if (!shared_has_room())
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("no room for process \"%s\" in shared memory", name),
				errhint("Raise ddlgate.max_processes and restart the server."));
}

void
call_require_kind(const char *name, ProcessKind kind)
{
	if (process_kind(name) == kind)
		return;
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			kind == PROCESS_REPLICAT ? errmsg("\"%s\" is an extract, not a replicat", name)
									 : errmsg("\"%s\" is a replicat, not an extract", name));
}

ReplicatState *
call_lock_replicat(FunctionCallInfo fcinfo)
{
	const char *name;
	ReplicatState *state;

	call_require_operator();
	name = call_text(fcinfo, 0, "name");
	process_lock(name, ExclusiveLock);
	call_require_kind(name, PROCESS_REPLICAT);
	state = replicat_state(name);
	if (state == NULL)
		elog(ERROR, "replicat \"%s\" has no row in ddlgate.replicat", name);
	return state;
}
