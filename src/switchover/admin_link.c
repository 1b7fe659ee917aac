/*
 * admin_link.c
 *		A superuser's connection to the source.
 *
 * One of a call that was cut short may still hold the source's writers up, or be about to commit.
 * So nothing is decided until those have ended.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "admin/call.h"
#include "admin/setup.h"
#include "remote/connection.h"
#include "secrets/log_mask.h"
#include "store/catalog.h"
#include "switchover/switchover.h"
#include "util/query_row.h"

/* Its statements hold reverse_conninfo.  And a fence that was lost in a crash would leave two
 * sources. */
#define SETTINGS                                                                                       \
	"SET log_statement = none; SET log_min_duration_statement = -1; SET log_min_duration_sample = -1;" \
	"SET log_transaction_sample_rate = 0; SET log_min_error_statement = panic;"                        \
	"SET default_transaction_read_only = off;"                                                         \
	"SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'"

void
switchover_begin_phase(Switchover *state, const char *phase)
{
	state->deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), state->timeout);
	inquiry_show(state->inquiry, phase, NULL);
}

static void
heed_deadline(void *argument)
{
	const Switchover *state = argument;

	if (GetCurrentTimestamp() > state->deadline)
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
				errmsg("timeout while %s", NameStr(state->inquiry->progress.phase)));
}

List *
admin_query(Switchover *state, const char *sql)
{
	return source_query_patiently(state->admin, sql);
}

static void
name_argument(void *argument)
{
	errcontext("connecting with admin_conninfo");
}

static Source *
connect_as_superuser(const Switchover *state, const char *name)
{
	ErrorContextCallback context = {error_context_stack, name_argument};
	Source *admin;

	error_context_stack = &context;
	admin = source_connect_plainly(&(Replicat){.name = name, .conninfo = state->admin_conninfo});
	error_context_stack = context.previous;
	if (source_query(admin, "SELECT WHERE current_setting('is_superuser')::boolean") == NIL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("the role of admin_conninfo is not a superuser on the source"));
	if (admin->is_standby)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("admin_conninfo leads to a standby"),
				errhint("A switchover needs a replicat that follows the primary."));
	return admin;
}

/* Tells a database from all others that are running. */
#define WHICH_QUERY                                                                                \
	"SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || oid FROM pg_database WHERE datname = current_database()"

void
admin_connect(Switchover *state)
{
	MemoryContext caller;
	const char *label =
		quote_literal_cstr(watch_label(psprintf("%s switchover", state->inquiry->name)));

	MemoryContextReset(state->admin_context);
	inquiry_connect(state->inquiry);
	caller = MemoryContextSwitchTo(state->admin_context);
	state->admin = connect_as_superuser(state, state->inquiry->name);
	MemoryContextSwitchTo(caller);
	connection_set_hook(state->admin->connection, (WaitHook){heed_deadline, state});
	if (!same_name(single_value(admin_query(state, WHICH_QUERY)),
				   single_value(source_query(state->inquiry->source, WHICH_QUERY))))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("admin_conninfo does not lead to the source of replicat \"%s\"",
					   state->inquiry->name));
	(void) admin_query(state, SETTINGS);
	while (
		admin_query(
			state,
			psprintf(
				"SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity WHERE application_name = %s",
				label)) != NIL)
		heed_deadline(state);
	(void) admin_query(state, psprintf("SELECT set_config('application_name', %s, false)", label));
}

bool
admin_finds_it_done(Switchover *state, const char *name)
{
	Source *admin = connect_as_superuser(state, name);
	bool is_done =
		source_query(admin, "SELECT WHERE to_regclass('ddlgate.fence') IS NOT NULL") != NIL &&
		source_query(
			admin,
			psprintf("SELECT FROM ddlgate.fence WHERE replicat IN (%s, %s) AND successor = %s",
					 quote_literal_cstr(name), quote_literal_cstr(handover_other_name(name)),
					 quote_literal_cstr(database_identity()))) != NIL;

	source_disconnect(admin);
	return is_done;
}

char *
admin_which_database(void)
{
	return single_value(catalog_query(WHICH_QUERY, 0, NULL));
}

/* On the source. */
PG_FUNCTION_INFO_V1(ddlgate_probe_source);
Datum
ddlgate_probe_source(PG_FUNCTION_ARGS)
{
	Source *source;
	const char *which;

	log_hide_statement();
	call_require_manager();
	setup_require_target(true);
	source =
		source_connect(&(Replicat){.name = "probe", .conninfo = call_text(fcinfo, 0, "conninfo")});
	which = single_value(source_query(source, WHICH_QUERY));
	source_disconnect(source);
	PG_RETURN_TEXT_P(cstring_to_text(which ? which : ""));
}
