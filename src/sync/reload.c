/*
 * reload.c
 *		Copying chosen tables afresh while the others go on.
 *
 * A temporary slot gives a snapshot and the position that it stands for.  Up to there the stream's
 * changes to those tables are dropped; then one transaction replaces their rows and deletes the
 * requests.  Until it commits the requests remain, so after any fault all of it starts over with a
 * later snapshot, which holds whatever was dropped.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "apply/rows/rerouted.h"
#include "apply/rows/rows.h"
#include "store/catalog.h"
#include "sync/job/progress.h"
#include "sync/job_run.h"
#include "sync/reload.h"
#include "sync/rows/copy.h"
#include "sync/schema/definitions.h"
#include "sync/sync.h"

static List *
read_requests(const Applier *applier)
{
	List *requests;

	catalog_begin();
	requests = catalog_query("SELECT id, schema_name, table_name, source_id"
							 " FROM ddlgate.reload_request WHERE process = $1",
							 1, &applier->name);
	catalog_commit();
	return requests;
}

static bool
has_name(List *names, QualifiedName name)
{
	foreach_ptr (QualifiedName, listed, names)
		if (same_qualified_name(*listed, name))
			return true;
	return false;
}

static List *
with_name(List *names, QualifiedName name)
{
	return has_name(names, name)
			   ? names
			   : lappend(names, memcpy(palloc(sizeof(name)), &name, sizeof(name)));
}

/* The table may have been renamed since it was asked for, and another may have its name. */
static void
note_names(Reload *reload, const QueryRow *request)
{
	const QueryRow *now = first_row(
		source_query(reload->job->source,
					 psprintf("SELECT nspname::text, relname::text FROM pg_class c"
							  " JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = %u",
							  column_oid(request, "source_id"))));

	reload->names = with_name(reload->names, (QualifiedName){column_text(request, "schema_name"),
															 column_text(request, "table_name")});
	if (now)
		reload->names = with_name(reload->names, (QualifiedName){column_text(now, "nspname"),
																 column_text(now, "relname")});
}

bool
reload_is_pending(const Reload *reload, const SourceTable *table)
{
	foreach_ptr (QualifiedName, name, reload->names)
		if (relation_is_under(table, *name))
			return true;
	return false;
}

/* A partition needs those of its ancestors that the target lacks too. */
static void
note_missing(Reload *reload, const SourceTable *table)
{
	const RuleSet *rules = reload->job->applier->rules;
	SourceTable ancestor = *table;

	reload->missing = with_name(reload->missing, table->name);
	while (ancestor.ancestors != NIL)
	{
		const TableRules *line = rules_for_table(rules, table_step_up(&ancestor));

		if (line && !OidIsValid(relation_named(line->target)))
			reload->missing = with_name(reload->missing, ancestor.name);
	}
}

static void
plan(Reload *reload)
{
	LoadJob *job = reload->job;

	foreach_ptr (const QueryRow, request, reload->requests)
		note_names(reload, request);
	reload->captured = copy_list_tables(job->source, job->applier->link.replicat->extract);
	foreach_ptr (const LoadTable, table, reload->captured)
	{
		if (reload_is_pending(reload, table->source) &&
			copy_takes_rows(job->applier->rules, table) &&
			!OidIsValid(rows_target_table(job->applier, table->source)))
			note_missing(reload, table->source);
	}
	if (reload->missing != NIL)
		definitions_fetch_tables(job, reload->missing);
	job_verify_snapshot(job);
}

Reload *
reload_begin(Applier *applier)
{
	MemoryContext caller = CurrentMemoryContext;
	List *requests = read_requests(applier);
	Reload *reload;
	LoadJob *job;

	if (requests == NIL)
		return NULL;
	job = job_create(applier);
	job->reloads = true;
	job->takes_rows = true;
	reload = palloc0(sizeof(Reload));
	reload->job = job;
	reload->requests = requests;

	job->source = source_connect_again(applier->link.source, true);
	reload->position = source_create_slot(
		job->source,
		psprintf("ddlgate_reload_%d_%lld", MyProcPid, (long long) GetCurrentTimestamp()), true,
		true);
	job_begin_reading(job);
	plan(reload);
	job_commit(job);
	MemoryContextSwitchTo(caller);
	return reload;
}

bool
reload_creates(const Reload *reload, QualifiedName table)
{
	return table.name && has_name(reload->missing, table);
}

/*
 * The target's table and, if it is a partition, those above it: the rows of all may lie in it.  The
 * partitions of a rerouted table hold each other's rows, so they count as that table.
 */
static List *
target_lineage(Applier *applier, const LoadTable *table)
{
	Oid target = rows_target_table(applier, table->source);

	if (!OidIsValid(target))
		return NIL;
	target = rerouted_ancestor(target);
	return lcons_oid(target, get_partition_ancestors(target));
}

static bool
shares_target(List *lineage, List *chosen)
{
	foreach_ptr (List, other, chosen)
		if (lineage != NIL && other != NIL &&
			(list_member_oid(lineage, linitial_oid(other)) ||
			 list_member_oid(other, linitial_oid(lineage))))
			return true;
	return false;
}

/* Emptying a target table takes the rows of every source table that goes to it. */
static void
choose_tables(const Reload *reload)
{
	LoadJob *job = reload->job;
	List *left = list_copy(reload->captured);
	List *targets = NIL;
	int chosen;

	do
	{
		chosen = list_length(job->tables);
		foreach_ptr (LoadTable, table, left)
		{
			List *lineage = target_lineage(job->applier, table);

			if (!copy_takes_rows(job->applier->rules, table) ||
				!(reload_is_pending(reload, table->source) || shares_target(lineage, targets)))
				continue;
			job->tables = lappend(job->tables, table);
			targets = lappend(targets, lineage);
			left = foreach_delete_current(left, table);
		}
	} while (chosen < list_length(job->tables));
	copy_require_readable(job->source, job->tables);
}

static void
delete_requests(const Reload *reload)
{
	foreach_ptr (const QueryRow, request, reload->requests)
	{
		const char *id = column_text(request, "id");

		catalog_execute("DELETE FROM ddlgate.reload_request WHERE id = $1::bigint", 1, &id);
	}
}

void
reload_finish(Reload *reload)
{
	MemoryContext caller = CurrentMemoryContext;
	LoadJob *job = reload->job;

	job_begin_reading(job);
	choose_tables(reload);
	progress_start(job);
	job_commit(job);

	job_run(job);
	progress_finish(job);
	delete_requests(reload);
	job_commit(job);
	MemoryContextSwitchTo(caller);
	sequences_forget();
	MemoryContextDelete(job->context);
}
