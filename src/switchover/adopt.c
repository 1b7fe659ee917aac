/*
 * adopt.c
 *		adopt_subscription: a replicat takes over from a subscription.
 *
 * The plugin must find the extract in the catalogs as each transaction saw them.  So the
 * subscription first goes on until it has applied every transaction that may have begun before the
 * extract.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "admin/add_replicat.h"
#include "admin/call.h"
#include "admin/setup.h"
#include "remote/ask.h"
#include "secrets/log_mask.h"
#include "store/catalog.h"
#include "store/rule_changes.h"
#include "util/steps.h"

#define PATIENCE_MS (10 * 60 * 1000)
#define POLL_MS 50

#define THE_SUBSCRIPTION                                                                           \
	" FROM pg_subscription s WHERE subname = $1"                                                   \
	" AND subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())"

typedef struct Adoption
{
	const char *subscription;
	Replicat replicat;
	const char *params;
	const char *slot;
	Source *source;
	bool was_enabled;
	const char *condition; /* that is awaited on the source */
	bool is_stopping;
	bool is_met;
} Adoption;

static const QueryRow *
read_subscription(const Adoption *adoption)
{
	const QueryRow *row = first_row(catalog_query(
		"SELECT subconninfo, subslotname, subpublications::text, subenabled,"
		" subtwophasestate <> 'd' AS is_two_phase,"
		" (SELECT min(srrelid::regclass::text) FROM pg_subscription_rel"
		"  WHERE srsubid = s.oid AND srsubstate <> 'r') AS unready,"
		" EXISTS (SELECT FROM pg_stat_subscription WHERE subid = s.oid AND pid IS NOT NULL) AS is_running" THE_SUBSCRIPTION,
		1, &adoption->subscription));

	if (row == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("subscription \"%s\" does not exist", adoption->subscription));
	return row;
}

static void
refuse(const Adoption *adoption, const char *cause, const char *more)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot adopt subscription \"%s\": %s", adoption->subscription, cause),
			more != NULL && *more != '\0' ? errdetail_internal("%s", more) : 0);
}

static void
compare_rows(const Adoption *adoption, const char *publications)
{
	List *answers = ask_source(adoption->source, "source_unlike_publications",
							   adoption->replicat.extract, quote_literal_cstr(publications));
	StringInfo others = makeStringInfo();

	for (int i = 1; i < list_length(answers); i++)
		appendStringInfo(others, "%sAlso, %s.", i > 1 ? "\n" : "",
						 wire_get_string(list_nth(answers, i)));
	if (answers != NIL)
		refuse(adoption, wire_get_string(linitial(answers)), others->data);
}

/* A table that was published after the last refresh has never been copied. */
static void
require_subscribed(const Adoption *adoption, const char *publications)
{
	const char *published = single_value(source_query(
		adoption->source,
		psprintf("SELECT coalesce(json_agg(json_build_array(schemaname, tablename)), '[]')"
				 " FROM pg_publication_tables WHERE pubname = ANY (%s) AND schemaname <> 'ddlgate'",
				 quote_literal_cstr(publications))));
	const char *missing = single_value(catalog_query(
		"SELECT name FROM json_array_elements($2::json) t, format('%I.%I', t ->> 0, t ->> 1) name"
		" WHERE NOT EXISTS (SELECT FROM pg_subscription_rel JOIN pg_subscription s ON s.oid = srsubid"
		"  WHERE subname = $1 AND srrelid = to_regclass(name))",
		2, (const char *[]){adoption->subscription, published}));

	if (missing != NULL)
		refuse(adoption,
			   psprintf("it has not been refreshed since table %s was published", missing), NULL);
}

static void
set_enabled(const Adoption *adoption, bool enabled)
{
	catalog_execute(psprintf("ALTER SUBSCRIPTION %s %s", quote_identifier(adoption->subscription),
							 enabled ? "ENABLE" : "DISABLE"),
					0, NULL);
}

static void
check(const void *argument)
{
	Adoption *adoption = *(Adoption *const *) argument;
	const QueryRow *row = read_subscription(adoption);

	call_claim_name(adoption->replicat.name);
	call_check_name(adoption->replicat.extract);
	setup_require_target(true);
	if ((adoption->slot = column_text(row, "subslotname")) == NULL)
		refuse(adoption, "it has no slot", NULL);
	if (column_is_true(row, "is_two_phase"))
		refuse(adoption, "it prepares transactions before they commit", NULL);
	if (column_text(row, "unready") != NULL)
		refuse(adoption, psprintf("table %s is still being copied", column_text(row, "unready")),
			   NULL);
	adoption->was_enabled = column_is_true(row, "subenabled");
	adoption->replicat.conninfo = column_text(row, "subconninfo");
	adoption->source = source_connect(&adoption->replicat);
	if (!source_catalog_is_current(adoption->source))
		refuse(adoption, "the source needs version " CATALOG_VERSION " of ddlgate", NULL);
	compare_rows(adoption, column_text(row, "subpublications"));
	require_subscribed(adoption, column_text(row, "subpublications"));
	MemoryContextDelete(
		rule_store_check(adoption->replicat.name, PROCESS_REPLICAT, adoption->params)->context);
	set_enabled(adoption, true);
}

static void
look(const void *argument)
{
	Adoption *adoption = *(Adoption *const *) argument;
	const QueryRow *row = read_subscription(adoption);

	if (column_is_true(row, "subenabled") == adoption->is_stopping)
		refuse(adoption,
			   adoption->is_stopping ? "it was enabled again"
									 : "it was disabled before it had caught up with the extract",
			   NULL);
	adoption->is_met =
		!(adoption->is_stopping && column_is_true(row, "is_running")) &&
		source_query(adoption->source, psprintf("SELECT WHERE %s", adoption->condition)) != NIL;
}

static void
await(Adoption *adoption, const char *what, const char *condition)
{
	TimestampTz began = GetCurrentTimestamp();

	adoption->condition = condition;
	for (step_run(look, &adoption); !adoption->is_met; step_run(look, &adoption))
	{
		if (TimestampDifferenceExceeds(began, GetCurrentTimestamp(), PATIENCE_MS))
			ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
					errmsg("timeout while waiting for %s", what));
		(void) WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, POLL_MS, PG_WAIT_EXTENSION);
		CHECK_FOR_INTERRUPTS();
	}
}

static const char *
ask_literal(const Adoption *adoption, const char *sql)
{
	return quote_literal_cstr(single_value(source_query(adoption->source, sql)));
}

static void
disable(const void *adoption)
{
	set_enabled(adoption, false);
}

static void
restore(const void *adoption)
{
	set_enabled(adoption, ((const Adoption *) adoption)->was_enabled);
}

/* The slot is ahead of the origin where there was nothing to apply. */
static void
take_over(const void *argument)
{
	const Adoption *adoption = argument;
	const QueryRow *origin = first_row(catalog_query(
		"SELECT pg_replication_origin_progress('pg_' || oid, true) AS lsn" THE_SUBSCRIPTION, 1,
		&adoption->subscription));
	XLogRecPtr confirmed = source_slot_position(adoption->source, adoption->slot);

	call_claim_name(adoption->replicat.name);
	replicat_add(adoption->replicat, adoption->params, true,
				 (Midstream){Max(confirmed, column_lsn(origin, "lsn")), adoption->slot});
}

static void
stop_subscription(Adoption *adoption)
{
	const char *slot = psprintf("FROM pg_replication_slots WHERE slot_name = %s",
								quote_literal_cstr(adoption->slot));

	await(adoption, "the source's open transactions",
		  psprintf("pg_snapshot_xmin(pg_current_snapshot()) > %s",
				   ask_literal(adoption, "SELECT pg_current_xact_id()")));
	await(adoption, "the subscription to catch up",
		  psprintf("(SELECT confirmed_flush_lsn %s) >= %s", slot,
				   ask_literal(adoption, "SELECT pg_current_wal_flush_lsn()")));
	step_run(disable, adoption);
	adoption->is_stopping = true;
	await(adoption, "the subscription to stop", psprintf("(SELECT NOT active %s)", slot));
}

PG_FUNCTION_INFO_V1(ddlgate_adopt_subscription);
Datum
ddlgate_adopt_subscription(PG_FUNCTION_ARGS)
{
	Adoption *adoption = palloc0(sizeof(Adoption));
	ErrorData *error;

	log_hide_statement();
	call_require_manager();
	adoption->subscription = call_text(fcinfo, 0, "subscription");
	adoption->replicat = (Replicat){.name = call_text(fcinfo, 1, "name"),
									.extract = call_text(fcinfo, 2, "extract_name"),
									.pending_load = LOAD_NONE};
	adoption->params = call_text(fcinfo, 3, "params");

	steps_begin(fcinfo, "adopt_subscription", InvalidOid);
	step_run(check, &adoption);
	stop_subscription(adoption);
	if ((error = step_try(take_over, adoption)) != NULL)
	{
		step_run(restore, adoption);
		ReThrowError(error);
	}
	ereport(NOTICE,
			errmsg("subscription \"%s\" is disabled, and its slot holds the source's WAL",
				   adoption->subscription),
			errhint("Drop it, and never enable it again."));
	steps_end();
	PG_RETURN_VOID();
}
