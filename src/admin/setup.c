/*
 * setup.c
 *		check_setup, and the same checks for add_extract and add_replicat.
 *
 * A check returns NULL if all is well, and else a sentence that says how to mend it.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "fmgr.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "replication/walsender.h"
#include "utils/builtins.h"

#include "admin/setup.h"
#include "crypto/key.h"
#include "ddl/lookup.h"
#include "publish/rule_fit.h"
#include "publish/both_ways.h"
#include "shmem/control.h"
#include "shmem/shared.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "store/slots.h"
#include "sync/schema/pg_dump.h"
#include "util/compat.h"

#define PUBLICATION_HINT                                                                           \
	"It lists ddlgate's tables, though it sends none of their changes.  A subscriber that "        \
	"lacks them goes on, but cannot be refreshed, nor can one be added.  Publish FOR TABLES IN "   \
	"SCHEMA instead."

PG_FUNCTION_INFO_V1(ddlgate_require_preload);
PG_FUNCTION_INFO_V1(ddlgate_check_setup);

static int
count_of(const char *sql)
{
	return pg_strtoint32(single_value(catalog_query(sql, 0, NULL)));
}

static const char *
raise_setting(const char *setting, int limit, int used)
{
	if (used < limit)
		return NULL;
	return psprintf("All %d are in use.  Raise %s and restart the server.", limit, setting);
}

static const char *
check_wal_level(void)
{
	if (wal_level >= WAL_LEVEL_LOGICAL)
		return NULL;
	return "Set wal_level = logical in postgresql.conf and restart the server.";
}

static const char *
check_slots(void)
{
	return raise_setting("max_replication_slots", max_replication_slots,
						 count_of("SELECT count(*) FROM pg_replication_slots"));
}

static const char *
check_senders(void)
{
	return raise_setting("max_wal_senders", max_wal_senders,
						 count_of("SELECT count(*) FROM pg_stat_replication"));
}

static const char *
check_workers(void)
{
	return raise_setting("max_worker_processes", max_worker_processes, worker_busy_count());
}

static const char *
check_origins(void)
{
	return raise_setting(ORIGIN_LIMIT_NAME, ORIGIN_LIMIT,
						 count_of("SELECT count(*) FROM pg_replication_origin_status"));
}

/* Without its primary's key, a promoted standby could not serve its replicats. */
static const char *
check_key(void)
{
	const char *problem = key_problem();
	const char *fingerprint;

	if (!RecoveryInProgress())
		return problem;
	if (problem != NULL)
		return psprintf("%s.  Copy ddlgate.key from the primary's data directory before this "
						"standby is promoted.",
						problem);
	fingerprint = key_fingerprint();
	if (catalog_is_current() &&
		catalog_query("SELECT FROM ddlgate.key_fingerprint WHERE fingerprint <> $1", 1,
					  &fingerprint) != NIL)
		return "This standby has another key than its primary.  Copy ddlgate.key from the "
			   "primary's data directory, and restart this server.";
	return NULL;
}

/* Each row has a publication's name. */
static List *
publications_of_our_tables(void)
{
	return catalog_query("SELECT pubname FROM pg_publication WHERE puballtables ORDER BY 1", 0,
						 NULL);
}

static void
warn_of_publications(void)
{
	List *rows = publications_of_our_tables();

	foreach_ptr (const QueryRow, row, rows)
		ereport(
			WARNING,
			errmsg("publication \"%s\" includes ddlgate's own tables", column_text(row, "pubname")),
			errhint(PUBLICATION_HINT));
}

static void
require(const char *hint, int sqlstate, const char *message)
{
	if (hint != NULL)
		ereport(ERROR, errcode(sqlstate), errmsg_internal("%s", message), errhint("%s", hint));
}

void
setup_require_source(void)
{
	const char *slots_hint = check_slots();

	require(check_wal_level(), ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
			"an extract needs wal_level = logical");
	plugin_require();
	require(key_problem(), ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
			"the server's ddlgate key cannot be used");
	if (slots_hint != NULL)
		ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("no replication slot is free for a replicat to read this extract"),
				errhint("%s", slots_hint));
	warn_of_publications();
}

void
setup_require_slot(void)
{
	require(check_slots(), ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "no replication slot is free");
}

void
setup_require_target(bool needs_worker)
{
	require(check_origins(), ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
			"no replication origin is free: " ORIGIN_LIMIT_NAME " is too low");
	if (needs_worker)
		require(check_workers(), ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
				"no background worker is free: max_worker_processes is too low");
	warn_of_publications();
}

Datum
ddlgate_require_preload(PG_FUNCTION_ARGS)
{
	/* An error would break the restore of a dump on a server that is not to replicate. */
	if (!shared_is_preloaded())
		ereport(WARNING,
				errmsg("ddlgate does nothing until it is loaded by shared_preload_libraries"),
				errhint("%s", shared_preload_hint()));
	PG_RETURN_VOID();
}

static void
add_item(ReturnSetInfo *result, const char *item, const char *hint)
{
	Datum values[] = {CStringGetTextDatum(item), BoolGetDatum(hint == NULL),
					  hint ? CStringGetTextDatum(hint) : 0};
	bool nulls[] = {false, false, hint == NULL};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* The query gives an item and its hint. */
static void
add_items(ReturnSetInfo *result, const char *sql)
{
	List *rows = catalog_query(sql, 0, NULL);

	foreach_ptr (const QueryRow, row, rows)
		add_item(result, column_text(row, "item"), column_text(row, "hint"));
}

static bool
is_captured(Oid relid)
{
	const SourceTable *table = ddl_source_table(relid);

	foreach_ptr (const RuleSet, extract, rule_store_extracts())
	{
		if (table != NULL && rules_for_table(extract, table) != NULL)
			return true;
	}
	return false;
}

static void
add_table_items(ReturnSetInfo *result)
{
	List *rows = catalog_query(
		"SELECT oid, 'table ' || oid::regclass AS item, CASE relkind"
		" WHEN 'f' THEN 'The rows of a foreign table are not replicated.'"
		" ELSE format('The rows of an unlogged table are not replicated.  Run ALTER TABLE %s"
		" SET LOGGED', oid::regclass) || ', or name it in TABLEEXCLUDE.  A switchover brings them.' END AS hint"
		" FROM pg_class WHERE relkind = 'f' OR relkind = 'r' AND relpersistence = 'u' ORDER BY 2",
		0, NULL);

	foreach_ptr (const QueryRow, row, rows)
	{
		if (is_captured(column_oid(row, "oid")))
			add_item(result, column_text(row, "item"), column_text(row, "hint"));
	}
}

static bool
is_polled(Oid sequence)
{
	const SourceTable *name = ddl_source_table(sequence);

	foreach_ptr (const RuleSet, extract, name ? rule_store_extracts() : NIL)
		if (rules_cover_sequence(extract, name))
			return true;
	return is_captured(lookup_owning_table(sequence));
}

static void
add_unstreamed_items(ReturnSetInfo *result)
{
	foreach_ptr (
		const QueryRow, row,
		catalog_query(
			"SELECT seqrelid, 'sequence ' || seqrelid::regclass AS item FROM pg_sequence WHERE seqcycle ORDER BY 2",
			0, NULL))
		if (is_polled(column_oid(row, "seqrelid")))
			add_item(
				result, column_text(row, "item"),
				"It cycles, and a target does not follow it back to its start.  A switchover sets it exactly.");
	if (rule_store_extracts() != NIL &&
		catalog_query("SELECT FROM pg_largeobject_metadata LIMIT 1", 0, NULL) != NIL)
		add_item(result, "large objects",
				 "Their changes are not streamed.  If the rules include scope OTHER, an initial "
				 "load, verify with repair, and a switchover bring them.");
}

/* A slot is reported once it holds more WAL than max_wal_size, which checkpoints keep anyway. */
static void
add_slot_items(ReturnSetInfo *result)
{
	add_items(
		result,
		"SELECT 'slot ' || slot_name AS item, CASE"
		" WHEN wal_status = 'lost' THEN 'It was invalidated.  CALL ddlgate.resync() on its target;"
		" raise max_slot_wal_keep_size.'"
		" WHEN extract_name IS NOT NULL AND extract_name NOT IN (SELECT name FROM ddlgate.process)"
		" THEN format('Its extract is gone.  Run SELECT pg_drop_replication_slot(%L).',"
		" slot_name)"
		" WHEN held > pg_size_bytes(current_setting('max_wal_size'))"
		" THEN format('It holds %s of WAL.  Start its replicat, or if that is gone run SELECT"
		" pg_drop_replication_slot(%L).', pg_size_pretty(held), slot_name) END AS hint"
		" FROM pg_replication_slots, ddlgate.slot_extract(slot_name, datoid) extract_name,"
		" pg_wal_lsn_diff(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()"
		" ELSE pg_current_wal_lsn() END, restart_lsn) held"
		" WHERE extract_name IS NOT NULL OR plugin = 'ddlgate' AND NOT temporary"
		" AND database = current_database() ORDER BY 1");
}

static void
add_publication_items(ReturnSetInfo *result)
{
	List *rows = publications_of_our_tables();

	foreach_ptr (const QueryRow, row, rows)
		add_item(result, psprintf("publication %s", column_text(row, "pubname")), PUBLICATION_HINT);
}

static void
add_source_items(ReturnSetInfo *result)
{
	add_item(result, "wal_level", check_wal_level());
	add_item(result, PLUGIN_SETTING, plugin_problem());
	add_item(result, "free replication slots", check_slots());
	add_item(result, "free WAL senders", check_senders());
	add_table_items(result);
	add_unstreamed_items(result);
	foreach_ptr (const RuleSet, extract, rule_store_extracts())
		foreach_ptr (const Misfit, misfit, rules_misfits(extract))
			add_item(result, psprintf("rule of %s for %s", extract->process, misfit->table),
					 misfit->problem);
}

static void
add_target_items(ReturnSetInfo *result)
{
	add_item(result, "free background workers", check_workers());
	add_item(result, "free replication origins", check_origins());
	add_item(result, "pg_dump", pg_dump_problem(PG_VERSION_NUM));
	add_items(result,
			  "SELECT 'replicat ' || name AS item,"
			  " CASE WHEN state = 'abended' OR state = 'retrying' AND NOT pg_is_in_recovery()"
			  " THEN last_error END AS hint"
			  " FROM ddlgate.replicat_status()");
}

/* A database that has processes of one kind only is not asked what the other kind needs. */
Datum
ddlgate_check_setup(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	bool is_source;
	bool is_target;

	InitMaterializedSRF(fcinfo, 0);
	add_item(result, "shared_preload_libraries",
			 shared_is_preloaded() ? NULL : shared_preload_hint());
	add_item(result, "catalog version", catalog_is_current() ? NULL : catalog_version_hint());
	if (!shared_is_preloaded() || !catalog_usable())
		PG_RETURN_VOID();

	is_source = count_of("SELECT count(*) FROM ddlgate.process WHERE kind = 'e'") > 0;
	is_target = count_of("SELECT count(*) FROM ddlgate.process WHERE kind = 'r'") > 0;
	add_item(result, "server key", check_key());
	if (is_source || !is_target)
		add_source_items(result);
	if (is_target || !is_source)
		add_target_items(result);
	foreach_ptr (const TwoWayProblem, problem, is_source && is_target ? two_way_problems() : NIL)
		add_item(result, psprintf("conflicts in %s", problem->table), problem->hint);
	add_slot_items(result);
	if (is_source && catalog_is_current())
		add_items(result, "TABLE ddlgate.source_failover_checks");
	if (is_target && catalog_is_current())
		add_items(result, "TABLE ddlgate.target_failover_checks");
	if (catalog_is_current())
		add_items(
			result,
			"SELECT 'switchover ' || name AS item, 'It is running, or was cut short.  Then the same call"
			" finishes or undoes it.' AS hint FROM ddlgate.handover ORDER BY 1");
	add_publication_items(result);
	PG_RETURN_VOID();
}
