/*
 * add_replicat.c
 *		add_replicat, alter_replicat and drop_replicat: the calls that reach the source.
 *
 * Making a logical slot waits for every transaction of the source's server that has written
 * anything.  That server may be this one, so add_replicat makes the slot before it writes.
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/pg_lsn.h"

#include "admin/add_replicat.h"
#include "admin/call.h"
#include "admin/in_flight.h"
#include "admin/pending.h"
#include "admin/setup.h"
#include "protect/logging.h"
#include "remote/ask.h"
#include "remote/history.h"
#include "remote/named_slot.h"
#include "secrets/log_mask.h"
#include "store/copy_state.h"
#include "store/origin.h"
#include "store/rule_changes.h"
#include "store/slots.h"
#include "sync/initial.h"
#include "util/subtransaction.h"
#include "wire/stream.h"

PG_FUNCTION_INFO_V1(ddlgate_add_replicat);
PG_FUNCTION_INFO_V1(ddlgate_alter_replicat);
PG_FUNCTION_INFO_V1(ddlgate_drop_replicat);

/* The connection lasts to the end of the transaction, when a slot may have to be dropped. */
static Source *
connect_source(const Replicat *replicat)
{
	MemoryContext context = MemoryContextSwitchTo(TopTransactionContext);
	Source *source = source_connect(replicat);

	MemoryContextSwitchTo(context);
	return source;
}

char *
replicat_new_slot_name(Source *source, const Replicat *replicat)
{
	const char *database = single_value(
		source_query(source, "SELECT oid FROM pg_database WHERE datname = current_database()"));

	return slot_name_make(replicat->extract, replicat->name, database ? atooid(database) : 0);
}

static void
require_role(const char *role)
{
	if (role != NULL)
		get_role_oid(role, false);
}

static void
require_no_write(const Source *source, const Replicat *replicat)
{
	if (source->same_server && TransactionIdIsValid(GetTopTransactionIdIfAny()))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("cannot add replicat \"%s\" in a transaction that has already written",
					   replicat->name),
				errdetail("The source is on this server, where making a slot would wait for this "
						  "transaction to end."),
				errhint("Commit, then call add_replicat on its own."));
}

/* Returns whether the slot exists. */
static bool
claim_slot(Source *source, const Replicat *replicat)
{
	if (named_slot_claim(source, replicat))
		pending_claim(source, replicat->slot_name);
	return named_slot_find(source, replicat->slot_name) != NULL;
}

/*
 * Returns where the stream starts.  A load makes its own slot, so until then a physical one, which
 * waits for nothing and holds no WAL, keeps the place and shows the source that it has a reader.
 * For a named slot the claim does that.
 */
static XLogRecPtr
create_slot(Source *source, const Replicat *replicat)
{
	bool is_named = slot_is_named(replicat->slot_name);
	bool existed = is_named && claim_slot(source, replicat);
	XLogRecPtr start = InvalidXLogRecPtr;

	if (replicat->pending_load == LOAD_NONE)
	{
		require_no_write(source, replicat);
		start = is_named ? named_slot_start(source, replicat->slot_name, false)
						 : source_create_slot(source, replicat->slot_name, false, false);
	}
	else if (is_named)
		return start;
	else
		source_execute(source, psprintf("SELECT pg_create_physical_replication_slot(%s)",
										quote_literal_cstr(replicat->slot_name)));
	if (!existed)
		pending_slot(source, replicat->slot_name);
	return start;
}

/* A copy of a slot that has not yet let go of that position, whatever its plugin. */
static XLogRecPtr
inherit_slot(Source *source, const Replicat *replicat, Midstream from, XLogRecPtr source_end)
{
	const char *lsn = quote_literal_cstr(psprintf("%X/%X", LSN_FORMAT_ARGS(from.lsn)));
	const char *original =
		from.slot
			? from.slot
			: single_value(source_query(
				  source,
				  psprintf(
					  "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"
					  " AND NOT temporary AND wal_status <> 'lost' AND confirmed_flush_lsn <= %s"
					  " ORDER BY active, confirmed_flush_lsn DESC",
					  lsn)));

	if (from.lsn > source_end)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the source's WAL ends before %s", lsn));
	if (original == NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("no logical slot of the source still has the changes after %s", lsn),
			errhint(
				"Make one after the extract and before the backup, with pg_create_logical_replication_slot()."));
	if (slot_is_named(replicat->slot_name))
		(void) claim_slot(source, replicat);
	source_execute(source,
				   psprintf("SELECT pg_copy_logical_replication_slot(%s, %s, false, '" WIRE_PLUGIN
							"')",
							quote_literal_cstr(original), quote_literal_cstr(replicat->slot_name)));
	pending_slot(source, replicat->slot_name);
	if (source_slot_position(source, replicat->slot_name) > from.lsn)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("slot \"%s\" has moved past %s meanwhile", original, lsn));
	(void) source_query_patiently(source, psprintf("SELECT pg_replication_slot_advance(%s, %s)",
												   quote_literal_cstr(replicat->slot_name), lsn));
	return from.lsn;
}

/* The function of catalog 1.0 lacks the argument. */
static const char *
given_slot_name(FunctionCallInfo fcinfo)
{
	const char *slot = PG_NARGS() > 7 ? call_optional_text(fcinfo, 7) : NULL;

	if (slot != NULL)
		slot_name_check(slot);
	return slot;
}

static int
given_load_jobs(FunctionCallInfo fcinfo)
{
	if (PG_NARGS() <= 8 || PG_ARGISNULL(8))
		return 0;
	if (PG_GETARG_INT32(8) < 1 || PG_GETARG_INT32(8) > MOST_LOAD_JOBS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("load_jobs must be between 1 and %d", MOST_LOAD_JOBS));
	return PG_GETARG_INT32(8);
}

static Replicat
replicat_from_arguments(FunctionCallInfo fcinfo)
{
	Replicat replicat = {0};

	replicat.name = call_text(fcinfo, 0, "name");
	replicat.conninfo = call_text(fcinfo, 1, "conninfo");
	replicat.extract = call_text(fcinfo, 2, "extract_name");
	replicat.pending_load = initial_load_from_name(call_text(fcinfo, 4, "initial_load"));
	replicat.run_as = call_optional_text(fcinfo, 6);
	replicat.load_jobs = given_load_jobs(fcinfo);

	call_claim_name(replicat.name);
	call_check_name(replicat.extract);
	require_role(replicat.run_as);
	return replicat;
}

void
replicat_add(Replicat replicat, const char *params, bool starts, Midstream from)
{
	RuleSet *rules = rule_store_check(replicat.name, PROCESS_REPLICAT, params);
	const char *logging = logging_wanted(rules);
	const char *slot = replicat.slot_name;
	Source *source;
	SourceHistory history;
	XLogRecPtr start;

	MemoryContextDelete(rules->context);
	setup_require_target(starts);

	source = connect_source(&replicat);
	if (replicat.pending_load != LOAD_NONE)
		load_check(source, replicat.extract, replicat.pending_load);
	replicat.source_database = source->database;
	replicat.source_key = source->key_fingerprint;
	replicat.slot_name = slot ? slot : replicat_new_slot_name(source, &replicat);
	if (strcmp(logging, "[]") != 0)
		(void) ask_for_logging(source, replicat.extract, replicat.slot_name, logging);
	in_flight_await(source);
	history = history_read(source);
	start = XLogRecPtrIsInvalid(from.lsn) ? create_slot(source, &replicat)
										  : inherit_slot(source, &replicat, from, history.end);
	pending_origin(replicat.name, start);

	/* Equal identities mean that one server is a physical clone of the other. */
	if (strcmp(source->database_identity, database_identity()) == 0)
		database_identity_renew();

	process_insert(replicat.name, PROCESS_REPLICAT);
	replicat_insert(&replicat);
	saved_position_begin(replicat.name, &history, start);
	replicat_set_started(replicat.name, starts);
	rule_store_replace(replicat.name, PROCESS_REPLICAT, params);
	pending_enter(replicat.name);
	pending_restart(replicat.name);
}

Datum
ddlgate_add_replicat(PG_FUNCTION_ARGS)
{
	Midstream from = {PG_NARGS() > 9 && !PG_ARGISNULL(9) ? PG_GETARG_LSN(9) : InvalidXLogRecPtr};
	Replicat replicat;

	log_hide_statement();
	call_require_manager();
	replicat = replicat_from_arguments(fcinfo);
	call_require_argument(fcinfo, 5, "start");
	replicat.slot_name = given_slot_name(fcinfo);
	if (!XLogRecPtrIsInvalid(from.lsn))
		replicat.pending_load = LOAD_NONE;
	replicat_add(replicat, call_text(fcinfo, 3, "params"), PG_GETARG_BOOL(5), from);
	PG_RETURN_VOID();
}

static const QueryRow *
require_slot(Source *source, const ReplicatState *state)
{
	const QueryRow *slot = source_find_slot(source, state->slot_name);
	const char *database = slot ? column_text(slot, "database") : NULL;

	if (slot == NULL || (database != NULL && strcmp(database, source->database) != 0))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("database \"%s\" has no replication slot \"%s\"", source->database,
				   state->slot_name),
			errdetail("Replicat \"%s\" can keep its position only where that slot is.",
					  state->name),
			errhint("To follow another source, CALL ddlgate.resync('%s', conninfo).", state->name));
	return slot;
}

static void
change_conninfo(const ReplicatState *state, const char *conninfo)
{
	Source *source;

	replicat_set_conninfo(state->name, conninfo);
	source = connect_source(replicat_read(state->name));
	if (!state->loading || !XLogRecPtrIsInvalid(origin_progress(state->name)))
		require_slot(source, state);
}

Datum
ddlgate_alter_replicat(PG_FUNCTION_ARGS)
{
	const char *conninfo = call_optional_text(fcinfo, 1);
	const char *run_as = call_optional_text(fcinfo, 2);
	const ReplicatState *state;

	log_hide_statement();
	call_require_manager();
	state = call_lock_replicat(fcinfo);
	if (run_as != NULL)
	{
		/* No role has the empty name, so it stands for none. */
		run_as = run_as[0] ? run_as : NULL;
		require_role(run_as);
		replicat_set_run_as(state->name, run_as);
	}
	if (conninfo != NULL)
		change_conninfo(state, conninfo);
	pending_restart(state->name);
	PG_RETURN_VOID();
}

static void
require_place_in_stream(Source *source, const ReplicatState *state)
{
	XLogRecPtr confirmed = column_lsn(require_slot(source, state), "confirmed_flush_lsn");

	if (XLogRecPtrIsInvalid(state->stopped_at) || confirmed > state->stopped_at)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the position of replicat \"%s\" is not known", state->name),
				errdetail("This database was restored or copied while the replicat was running, "
						  "or the original has applied more since."),
				errhint("CALL ddlgate.resync('%s').", state->name));
}

static void
copy_slot(Source *source, const char *original, const char *copy)
{
	source_execute(source, psprintf("SELECT pg_copy_logical_replication_slot(%s, %s)",
									quote_literal_cstr(original), quote_literal_cstr(copy)));
	pending_slot(source, copy);
}

void
replicat_adopt(const ReplicatState *state)
{
	Replicat *replicat = replicat_read(state->name);
	Source *source = connect_source(replicat);
	bool is_named = slot_is_named(state->slot_name);

	if (!is_named)
		replicat->slot_name = replicat_new_slot_name(source, replicat);
	if (state->loading)
		create_slot(source, replicat);
	else
	{
		require_place_in_stream(source, state);
		if (is_named)
			claim_slot(source, replicat);
		else
			copy_slot(source, state->slot_name, replicat->slot_name);
	}
	replicat_set_slot(state->name, replicat->slot_name);
	pending_origin(state->name, state->loading ? InvalidXLogRecPtr : state->stopped_at);
	if (!is_named)
		slot_warn_left(state->slot_name, state->source);
}

typedef struct Removal
{
	const ReplicatState *state;
	bool force;
} Removal;

static void
drop_slot_at_commit(const void *argument)
{
	const Removal *removal = argument;
	Replicat *replicat = replicat_read(removal->state->name);

	replicat->extract = NULL; /* it may be gone */
	pending_drop_slot(connect_source(replicat), removal->state, removal->force);
}

static void
warn_of_parts(const char *name)
{
	foreach_oid (table, marks_read(name, MARK_IN_PARTS))
		if (get_rel_name(table) != NULL)
			ereport(WARNING,
					errmsg("table \"%s\" was only partly loaded, and its indexes are invalid",
						   get_rel_name(table)),
					errhint("Drop it, or run TRUNCATE and REINDEX on it."));
}

Datum
ddlgate_drop_replicat(PG_FUNCTION_ARGS)
{
	const ReplicatState *state;
	ErrorData *error = NULL;

	call_require_manager();
	state = call_lock_replicat(fcinfo);
	call_require_argument(fcinfo, 1, "force");
	PreventInTransactionBlock(true, "drop_replicat");
	pending_drop(MyDatabaseId, state->name);

	/* A replicat in a copied database names the original's slot, which may still be in use. */
	if (!state->copied)
		error = subtransaction_try(drop_slot_at_commit, &(Removal){state, PG_GETARG_BOOL(1)});
	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	if (error != NULL && !PG_GETARG_BOOL(1))
		ereport(
			ERROR, errcode(error->sqlerrcode),
			errmsg("could not drop the slot of replicat \"%s\": %s", state->name, error->message),
			error->detail ? errdetail_internal("%s", error->detail) : 0,
			errhint("If the source is gone, call drop_replicat('%s', force => true).",
					state->name));
	if (error != NULL || state->copied)
		slot_warn_left(state->slot_name, state->source);
	warn_of_parts(state->name);
	process_delete(state->name);
	PG_RETURN_VOID();
}
