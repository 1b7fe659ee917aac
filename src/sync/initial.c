/*
 * initial.c
 *		The beginning and the end of an initial load.
 *
 * It begins with a new slot, and with all the definitions that the slot's snapshot sees.  Their
 * last commit sets the position to the slot's start, and requests every table.  From then on the
 * stream can be applied and nothing is started over; copier.c brings the rows.
 *
 * A resync begins in the same way, with no definitions, and has every table mended.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "apply/rows/row_contents.h"
#include "apply/txn/position.h"
#include "remote/connection.h"
#include "remote/named_slot.h"
#include "shmem/live.h"
#include "store/catalog.h"
#include "store/copy_state.h"
#include "store/slots.h"
#include "sync/copy_plan.h"
#include "sync/initial.h"
#include "sync/job/created.h"
#include "sync/rows/copy.h"
#include "sync/rows/large_objects.h"
#include "sync/rows/target_table.h"
#include "sync/schema/definitions.h"
#include "sync/schema/pg_dump.h"

static bool
takes_definitions(InitialLoad load)
{
	return load == LOAD_ALL || load == LOAD_SCHEMA;
}

static bool
takes_rows(InitialLoad load)
{
	return load == LOAD_ALL || load == LOAD_DATA;
}

/* pg_dump locks every table, captured or not, and that takes the right to read it. */
static void
require_dumpable(Source *source)
{
	const QueryRow *row = first_row(source_query(
		source,
		"SELECT c.oid::regclass AS relation, quote_ident(current_user) AS login FROM pg_class c"
		" JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p')"
		" AND nspname !~ '^(pg_|information_schema$|ddlgate$)'"
		" AND NOT (has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'))"
		" LIMIT 1"));
	const char *login = row ? column_text(row, "login") : NULL;

	pg_dump_require(source->server_version);
	if (row)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("login %s may not read table %s on the source, as pg_dump must", login,
				   column_text(row, "relation")),
			errhint("On the source, run GRANT pg_read_all_data TO %s and ALTER ROLE %s BYPASSRLS.",
					login, login));
}

void
load_check(Source *source, const char *extract, InitialLoad load)
{
	Assert(IsTransactionState());
	if (takes_definitions(load))
		require_dumpable(source);
	if (takes_rows(load))
	{
		copy_require_readable(source, copy_list_tables(source, extract));
		large_objects_check(source, extract);
	}
}

static List *
choose_tables(LoadJob *job)
{
	List *tables = NIL;

	foreach_ptr (LoadTable, table,
				 copy_list_tables(job->source, job->applier->link.replicat->extract))
		if (copy_takes_rows(job->applier->rules, table))
			tables = lappend(tables, table);
	copy_require_readable(job->source, tables);
	return tables;
}

static void
define(LoadJob *job)
{
	Applier *applier = job->applier;
	InitialLoad load = applier->link.replicat->pending_load;
	List *tables;

	job_begin_reading(job);
	copy_state_clear(applier->name);
	tables = takes_rows(load) ? choose_tables(job) : NIL;
	copy_refuse_occupied(applier, tables);
	if (takes_definitions(load))
	{
		definitions_fetch_all(job);
		job_verify_snapshot(job);
	}
	job_commit(job);
	live_set_waiting(NULL);

	job->in_parts = true;
	created_start(job->context);
	definitions_apply(job);
	created_keep(applier->name);
	if (takes_rows(load))
		plan_request_all(applier, job->source, tables);
}

static SourceSnapshot *
make_slot(Source *source, const char *slot, Watch *watch)
{
	watch_dismiss(watch);
	watch_cover(source);
	connection_set_hook(source->connection, watch_hook(watch));
	if (slot_is_named(slot))
		return snapshot_take_over(source, named_slot_start(source, slot, true));
	source_drop_slot(source, slot);
	return snapshot_take_over(source, source_create_slot(source, slot, false, true));
}

SourceSnapshot *
load_begin(Applier *applier, Source *source)
{
	MemoryContext caller = CurrentMemoryContext;
	Watch *watch = watch_create(source_connect_again(source, false));
	bool resyncs = applier->link.replicat->resyncs;
	SourceSnapshot *snapshot;
	LoadJob *job;

	Assert(!IsTransactionState());
	if (!resyncs)
		created_undo(applier);
	snapshot = make_slot(source, applier->link.replicat->slot_name, watch);
	job = job_create(applier, snapshot, watch);
	if (resyncs)
	{
		job_begin_applying(job);
		plan_mend_all(applier, job->source);
	}
	else
		define(job);
	position_commit(applier,
					&(SourceCommit){.end_lsn = snapshot->position, .time = GetCurrentTimestamp()});
	source_disconnect(watch->source);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(job->context);
	return snapshot;
}

void
load_define_tables(Applier *applier, const SourceSnapshot *snapshot, Watch *watch,
				   const CopyPlan *plan)
{
	MemoryContext caller = CurrentMemoryContext;
	LoadJob *job = job_create(applier, snapshot, watch);

	job->reloads = true;
	job_begin_reading(job);
	definitions_fetch_tables(job, plan->missing);
	job_verify_snapshot(job);
	job_commit(job);

	created_start(job->context);
	definitions_apply(job);
	plan_note_created(applier, plan->tables);
	job_commit(job);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(job->context);
}

static bool
was_analyzed(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	return tuple == NULL || ((Form_pg_class) GETSTRUCT(tuple))->reltuples > 0;
}

/* A job has analyzed each table that it filled alone.  That leaves shared and partitioned ones. */
static void
analyze_the_rest(List *targets)
{
	List *rest = NIL;

	catalog_begin();
	foreach_oid (target, targets)
	{
		rest = list_concat_unique_oid(rest, get_partition_ancestors(target));
		if (!was_analyzed(target) && contents_exist(target))
			rest = list_append_unique_oid(rest, target);
	}
	catalog_commit();
	foreach_oid (relid, rest)
	{
		catalog_begin();
		target_analyze(relid);
		catalog_commit();
	}
}

void
load_finish(Applier *applier, const SourceSnapshot *snapshot, Watch *watch, const CopyPlan *plan)
{
	MemoryContext caller = CurrentMemoryContext;
	Replicat *replicat = applier->link.replicat;
	LoadJob *job = job_create(applier, snapshot, watch);

	job->fills_views = replicat->pending_load != LOAD_NONE;
	job->took_rows = takes_rows(replicat->pending_load);
	if (job->took_rows)
	{
		analyze_the_rest(plan->targets);
		large_objects_copy(job);
	}
	job_begin_reading(job);
	job->views = marks_read(applier->name, MARK_REFRESH);
	definitions_fetch_refreshes(job);
	job_commit(job);

	applier->link.awaits = AWAITS_NOTHING;
	created_start(job->context);
	definitions_apply(job);
	marks_clear(applier->name, MARK_REFRESH);
	marks_clear(applier->name, MARK_LARGE_OBJECTS);
	progress_confirm(applier->name);
	replicat_set_loaded(applier->name);
	job_commit(job);
	replicat->pending_load = LOAD_NONE;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(job->context);
}
