/*
 * verify.c
 *		verify and resync, and the function behind the view verify_progress.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "admin/add_replicat.h"
#include "admin/call.h"
#include "admin/in_flight.h"
#include "admin/pending.h"
#include "admin/reload_table.h"
#include "admin/setup.h"
#include "remote/named_slot.h"
#include "secrets/log_mask.h"
#include "shmem/loan.h"
#include "shmem/shared.h"
#include "store/catalog.h"
#include "store/origin.h"
#include "store/slots.h"
#include "sync/rows/copy.h"
#include "util/steps.h"
#include "verify/await.h"
#include "verify/verification.h"

PG_FUNCTION_INFO_V1(ddlgate_verify);
PG_FUNCTION_INFO_V1(ddlgate_resync);
PG_FUNCTION_INFO_V1(ddlgate_verify_state);

typedef struct Request
{
	Inquiry *inquiry;
	List *tables; /* of char * */
	bool repairs;
	const char *conninfo;
	Extent *extent;
	int64 differences;
} Request;

static Datum
result_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	TupleDesc columns;

	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}

static Datum
run(FunctionCallInfo fcinfo, const char *procedure, InquiryFunction function, Request *request)
{
	const char *name = call_text(fcinfo, 0, "name");

	call_require_kind(name, PROCESS_REPLICAT);
	steps_begin(fcinfo, procedure, superuser() ? InvalidOid : catalog_owner());
	inquiry_run(name, function, request);
	steps_end();
	return result_row(fcinfo, &(Datum){Int64GetDatum(request->differences)}, &(bool){false});
}

static List *
given_tables(FunctionCallInfo fcinfo)
{
	List *tables = NIL;
	Datum *elements;
	int count;

	if (PG_ARGISNULL(1))
		return NIL;
	deconstruct_array(PG_GETARG_ARRAYTYPE_P(1), TEXTOID, -1, false, TYPALIGN_INT, &elements, NULL,
					  &count);
	if (count == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"tables\" names no table"),
				errhint("Leave it out to compare everything."));
	for (int i = 0; i < count; i++)
		tables = lappend(tables, TextDatumGetCString(elements[i]));
	return tables;
}

static void
find_tables(const void *argument)
{
	const Request *request = argument;
	Inquiry *inquiry = request->inquiry;
	Extent *extent = request->extent;

	await_require_started(inquiry->name);
	inquiry_connect(inquiry);
	foreach_ptr (const char, text, request->tables)
	{
		QualifiedName *name = palloc(sizeof(QualifiedName));

		extent->named =
			list_concat(extent->named, table_argument(inquiry->source,
													  inquiry->applier->link.replicat, text, name));
		extent->names = lappend(extent->names, name);
	}
	extent->tables = extent->named;
}

static void
verify(Inquiry *inquiry, void *argument)
{
	Request *request = argument;
	bool is_whole = request->tables == NIL;
	Extent extent = {
		.definitions = true, .sequences = true, .large_objects = is_whole, .every_table = is_whole};

	request->inquiry = inquiry;
	request->extent = &extent;
	if (!is_whole)
		step_run(find_tables, request);
	request->differences = verification_run(inquiry, &extent, request->repairs);
	request->extent = NULL;
}

Datum
ddlgate_verify(PG_FUNCTION_ARGS)
{
	call_require_operator();
	call_require_argument(fcinfo, 2, "repair");
	return run(fcinfo, "verify", verify,
			   &(Request){.tables = given_tables(fcinfo), .repairs = PG_GETARG_BOOL(2)});
}

/* A copied database names the original's slot, which may still be in use. */
static void
choose_slot(Replicat *replicat, const ReplicatState *state, Source *source, bool has_moved)
{
	if (slot_is_named(state->slot_name))
		(void) named_slot_claim(source, replicat);
	else if (state->copied || source_find_slot(source, state->slot_name) == NULL)
		replicat->slot_name = replicat_new_slot_name(source, replicat);
	if (strcmp(replicat->slot_name, state->slot_name) != 0 && (state->copied || has_moved))
		slot_warn_left(state->slot_name, state->source);
}

/* A repair would do to the target what the suspension keeps from it. */
static void
refuse_if_suspended(const char *name)
{
	const ReplicatState *state = replicat_state(name);

	if (state != NULL && state->error != NULL && is_suspension(state->error))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("replicat \"%s\" is suspended", name),
				errhint("Let the change through with ddlgate.start_replicat(), or skip it."));
}

/* The worker makes the slot, so that it goes on by itself if this call is cut short. */
static void
start_over(const void *argument)
{
	const Request *request = argument;
	const char *name = request->inquiry->name;
	const ReplicatState *state;
	Replicat *replicat;
	Source *source;

	process_lock(name, ExclusiveLock);
	call_require_kind(name, PROCESS_REPLICAT);
	state = replicat_state(name);
	if (request->conninfo != NULL)
		replicat_set_conninfo(name, request->conninfo);
	replicat = replicat_read(name);
	if (!replicat->has_position && !replicat->resyncs)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the initial load of replicat \"%s\" has no position yet, and so none to lose",
				   name),
			errhint("Call ddlgate.start_replicat('%s').", name));
	replicat->has_position = false;
	source = source_connect(replicat);
	inquiry_require_current(source);
	copy_require_readable(source, copy_list_tables(source, replicat->extract));
	in_flight_await(source);
	choose_slot(replicat, state, source, request->conninfo != NULL);

	pending_halt(MyDatabaseId, name);
	loan_ask(name);
	if (state->copied)
	{
		setup_require_target(true);
		pending_origin(name, InvalidXLogRecPtr);
	}
	if (strcmp(source->database_identity, database_identity()) == 0)
		database_identity_renew();
	replicat->source_key = source->key_fingerprint;
	replicat->source_database = source->database;
	replicat_set_resync(replicat);
	replicat_set_started(name, true);
	pending_restart(name);
	source_disconnect(source);
}

static void
resync(Inquiry *inquiry, void *argument)
{
	Request *request = argument;

	request->inquiry = inquiry;
	step_run(start_over, request);
	request->differences = verification_follow_resync(inquiry);
}

Datum
ddlgate_resync(PG_FUNCTION_ARGS)
{
	log_hide_statement();
	call_require_manager();
	refuse_if_suspended(call_text(fcinfo, 0, "name"));
	return run(fcinfo, "resync", resync, &(Request){.conninfo = call_optional_text(fcinfo, 1)});
}

Datum
ddlgate_verify_state(PG_FUNCTION_ARGS)
{
	SharedProcess entry;
	const InquiryProgress *progress = &entry.inquiry;

	catalog_require();
	entry = shared_copy(NameStr(*PG_GETARG_NAME(0)));
	if (entry.inquirer == 0)
		PG_RETURN_NULL();
	return result_row(
		fcinfo,
		(Datum[]){Int32GetDatum(entry.inquirer), CStringGetTextDatum(NameStr(progress->phase)),
				  CStringGetTextDatum(progress->table), Int32GetDatum(progress->tables_done),
				  Int32GetDatum(progress->tables_total), Int64GetDatum(progress->rows)},
		(bool[]){false, false, progress->table[0] == '\0', false, false, false});
}
