/*
 * initial.c
 *		The initial load.
 *
 * Each attempt makes a slot anew, and everything is read under its snapshot, so the stream
 * starts exactly where the load ends.  The last commit marks the load done and sets the position.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "apply/txn/position.h"
#include "remote/named_slot.h"
#include "store/slots.h"
#include "sync/job/created.h"
#include "sync/job/progress.h"
#include "sync/job_run.h"
#include "sync/rows/copy.h"
#include "sync/schema/definitions.h"
#include "sync/schema/pg_dump.h"
#include "sync/sync.h"

/* After that many attempts, DDL on the source waits for the load instead of overtaking it. */
#define ATTEMPTS_WITHOUT_LOCKS 3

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
		copy_require_readable(source, copy_list_tables(source, extract));
}

static void
choose_tables(LoadJob *job)
{
	List *captured = copy_list_tables(job->source, job->applier->link.replicat->extract);

	foreach_ptr (LoadTable, table, captured)
		if (copy_takes_rows(job->applier->rules, table))
			job->tables = lappend(job->tables, table);
	copy_require_readable(job->source, job->tables);
}

static void
plan(LoadJob *job, InitialLoad load, bool lock_tables)
{
	job_begin_reading(job);
	job->takes_rows = takes_rows(load);
	if (job->takes_rows)
		choose_tables(job);
	if (takes_definitions(load))
		definitions_fetch_all(job);
	else
		definitions_fetch_refreshes(job);
	job_verify_snapshot(job);

	/* Not sooner: pg_dump would queue behind DDL that waits for these locks. */
	if (lock_tables)
		copy_lock_tables(job);
	progress_start(job);
	job_commit(job);
}

static void
complete(LoadJob *job, XLogRecPtr start)
{
	Replicat *replicat = job->applier->link.replicat;

	progress_finish(job);
	created_keep(replicat->name);
	replicat_set_loaded(replicat->name);
	MemoryContextSwitchTo(job->context);
	position_commit(job->applier, &(SourceCommit){.end_lsn = start, .time = GetCurrentTimestamp()});
	replicat->pending_load = LOAD_NONE;
}

static XLogRecPtr
take_snapshot(Source *source, const char *slot)
{
	if (slot_is_named(slot))
		return named_slot_start(source, slot, true);
	source_drop_slot(source, slot);
	return source_create_slot(source, slot, false, true);
}

void
load_initial(Applier *applier, Source *source)
{
	static int attempts = 0;
	MemoryContext caller = CurrentMemoryContext;
	const Replicat *replicat = applier->link.replicat;
	LoadJob *job;
	XLogRecPtr start;
	List *sequences;
	bool met_lock;

	Assert(!IsTransactionState());
	job = job_create(applier);
	job->source = source;

	created_undo(applier);
	start = take_snapshot(source, replicat->slot_name);
	sequences_forget();
	sequences = sequences_read(applier, source, &met_lock);
	plan(job, replicat->pending_load, ++attempts > ATTEMPTS_WITHOUT_LOCKS);
	job_run(job);
	complete(job, start);
	if (job->takes_rows)
		sequences_advance(applier, sequences);
	sequences_forget();

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(job->context);
}
