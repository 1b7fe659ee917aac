/*
 * copy_plan.c
 *		What to copy under a snapshot.
 *
 * The source lists a table as captured only if its latest catalogs still have it.  One that has
 * been dropped or rewritten since the snapshot therefore keeps its request until a snapshot sees
 * that: the stream may have changes to it until then.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "apply/heap/row_target.h"
#include "apply/lines/rows.h"
#include "apply/rows/rerouted.h"
#include "apply/rows/row_contents.h"
#include "remote/ask.h"
#include "rules/row_rules.h"
#include "store/copy_state.h"
#include "sync/copy_plan.h"
#include "sync/job/created.h"
#include "sync/rows/copy.h"

#define TABLES_QUERY                                                                               \
	"SELECT c.oid, nspname::text, c.relname::text,"                                                \
	" (c.relpages + coalesce(t.relpages, 0))::int8 * current_setting('block_size')::int AS bytes," \
	" pg_relation_filenode(c.oid) IS DISTINCT FROM c.relfilenode AS is_overtaken"                  \
	" FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"                                 \
	" LEFT JOIN pg_class t ON t.oid = c.reltoastrelid"                                             \
	" WHERE c.relkind = 'r' AND c.relpersistence = 'p' AND c.oid >= 16384"

/* Each round needs a snapshot, so small tables are mended together. */
#define MOST_MENDED_TABLES 64
#define MOST_MENDED_BYTES (64 * 1024 * 1024)

/* A table of the source, as the snapshot has it. */
typedef struct Candidate
{
	Oid id;
	LoadTable *table; /* NULL unless the rules of both ends take its rows */
	Oid target;
	List *lineage;
	int64 bytes;
	bool is_overtaken;
	int64 request; /* or 0 */
	bool unfilled;
	bool created;
	bool mends;
	bool held;
	bool chosen;
} Candidate;

typedef struct TargetUse
{
	Oid relid;
	int sources;
} TargetUse;

typedef struct Planner
{
	Applier *applier;
	HTAB *candidates;
	HTAB *uses;
	List *taken; /* of Candidate: those that have a table */
	CopyPlan *plan;
} Planner;

static HTAB *
create_table(Size entry_size)
{
	HASHCTL control = {
		.keysize = sizeof(Oid), .entrysize = entry_size, .hcxt = CurrentMemoryContext};

	return hash_create("ddlgate plan", 256, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

static Candidate *
candidate_of(Planner *planner, Oid id)
{
	bool found;
	Candidate *candidate = hash_search(planner->candidates, &id, HASH_ENTER, &found);

	if (!found)
		*candidate = (Candidate){.id = id};
	return candidate;
}

static TargetUse *
use_of(Planner *planner, Oid relid)
{
	bool found;
	TargetUse *use = hash_search(planner->uses, &relid, HASH_ENTER, &found);

	if (!found)
		use->sources = 0;
	return use;
}

static void
read_candidates(Planner *planner, Source *source)
{
	Applier *applier = planner->applier;

	foreach_ptr (LoadTable, table, copy_list_tables(source, applier->link.replicat->extract))
	{
		Candidate *candidate = candidate_of(planner, table->id);

		if (!copy_takes_rows(applier->rules, table))
			continue;
		candidate->table = table;
		candidate->target = rows_target_table(applier, table->source);
		candidate->lineage = contents_lineage(candidate->target);
		if (use_of(planner, candidate->target)->sources++ == 0 && OidIsValid(candidate->target))
			planner->plan->targets = lappend_oid(planner->plan->targets, candidate->target);
		planner->taken = lappend(planner->taken, candidate);
	}
	foreach_ptr (const QueryRow, row, source_query(source, TABLES_QUERY))
	{
		Candidate *candidate = candidate_of(planner, column_oid(row, "oid"));

		candidate->bytes = strtoi64(column_text(row, "bytes"), NULL, 10);
		candidate->is_overtaken = column_is_true(row, "is_overtaken");
	}
	foreach_oid (id, marks_read(applier->name, MARK_UNFILLED))
		candidate_of(planner, id)->unfilled = true;
	foreach_oid (id, marks_read(applier->name, MARK_CREATED))
		candidate_of(planner, id)->created = true;
	foreach_oid (id, marks_read(applier->name, MARK_MEND))
		candidate_of(planner, id)->mends = true;
	foreach_oid (id, marks_read(applier->name, MARK_HELD))
		candidate_of(planner, id)->held = true;
}

static void
request(const Planner *planner, Candidate *candidate)
{
	if (candidate->request == 0)
		candidate->request =
			request_add(planner->applier->name,
						&(CopyRequest){0, candidate->id, candidate->table->source->name});
}

/* Leaves one request for each table that can still be copied. */
static void
settle_requests(Planner *planner)
{
	const char *process = planner->applier->name;

	foreach_ptr (CopyRequest, asked, requests_read(process))
	{
		Candidate *candidate = candidate_of(planner, asked->table);

		if (candidate->request != 0)
			request_delete(asked->id);
		else if (candidate->table == NULL && !candidate->is_overtaken)
			request_finish(process, asked);
		else
			candidate->request = asked->id;
		planner->plan->postpones |= candidate->unfilled && candidate->is_overtaken;
		if (candidate->table && !same_qualified_name(asked->name, candidate->table->source->name))
			request_rename(&(CopyRequest){asked->id, asked->table, candidate->table->source->name});
	}
	foreach_oid (emptied, marks_read(process, MARK_EMPTIED))
	{
		List *lineage = contents_lineage(emptied);

		foreach_ptr (Candidate, candidate, planner->taken)
			if (contents_overlap(candidate->lineage, lineage))
				request(planner, candidate);
	}
	marks_clear(process, MARK_EMPTIED);
}

static bool
is_alone(Planner *planner, const Candidate *candidate)
{
	int sources = 0;

	foreach_oid (relid, candidate->lineage)
		sources += use_of(planner, relid)->sources;
	return sources == 1 && linitial_oid(candidate->lineage) == candidate->target &&
		   get_rel_relkind(candidate->target) == RELKIND_RELATION;
}

static bool
fires_triggers(Oid relid)
{
	Relation table = RelationIdGetRelation(relid);
	bool fires = false;

	for (int i = 0; table && table->trigdesc && i < table->trigdesc->numtriggers; i++)
		fires |= row_trigger_fires(&table->trigdesc->triggers[i]);
	if (table)
		RelationClose(table);
	return fires;
}

/* In a table that was prepared for the load, a trigger or an error rule may need them. */
static bool
needs_indexes(const Planner *planner, const Candidate *candidate)
{
	const RuleSet *rules = planner->applier->rules;

	return rules_for_table(rules, candidate->table->source)->handle_collisions ||
		   (!candidate->created &&
			(rules->options.tolerates_row_errors || fires_triggers(candidate->target)));
}

static void
choose(Planner *planner, Candidate *candidate)
{
	CopyPlan *plan = planner->plan;
	CopyTask *task = palloc0(sizeof(CopyTask));
	Progress progress;

	request(planner, candidate);
	candidate->chosen = true;
	plan->holds |= candidate->held;
	*task = (CopyTask){.request = candidate->request,
					   .source = candidate->id,
					   .target = candidate->target,
					   .created = candidate->created,
					   .alone = is_alone(planner, candidate),
					   .rows_estimated = candidate->table->rows_estimated,
					   .bytes_estimated = candidate->bytes};
	foreach_ptr (const TableRules, line,
				 plan->replaces ? NIL
								: rules_further(planner->applier->rules, candidate->table->source))
		task->fills_copies |= !rows_keep_history(line) || line->exceptions_only;
	task->defers_indexes =
		!plan->replaces && task->alone && !task->fills_copies && !needs_indexes(planner, candidate);
	plan->tasks = lappend(plan->tasks, task);
	plan->tables = lappend(plan->tables, candidate->table);
	progress = copy_progress(task);
	progress_write(planner->applier->name, candidate->table->source->name, "waiting", &progress);
}

static int
compare_sizes(const ListCell *a, const ListCell *b)
{
	const Candidate *left = lfirst(a);
	const Candidate *right = lfirst(b);

	if (left->bytes != right->bytes)
		return left->bytes > right->bytes ? -1 : 1;
	return (left->id > right->id) - (left->id < right->id);
}

static QualifiedName
root_of(const SourceTable *table)
{
	return table->ancestors ? *(QualifiedName *) llast(table->ancestors) : table->name;
}

static bool
overlaps_any(const Candidate *candidate, List *lineages)
{
	foreach_ptr (const List, lineage, lineages)
		if (contents_overlap(candidate->lineage, lineage))
			return true;
	return false;
}

/* A partition needs those of its ancestors that the target lacks too. */
static void
note_missing(Planner *planner, const SourceTable *table)
{
	SourceTable member = *table;

	for (;; table_step_up(&member))
	{
		const TableRules *line = rules_for_table(planner->applier->rules, &member);

		if (line && !OidIsValid(relation_named(line->target)))
			planner->plan->missing =
				lappend(planner->plan->missing,
						memcpy(palloc(sizeof(QualifiedName)), &member.name, sizeof(QualifiedName)));
		if (member.ancestors == NIL)
			return;
	}
}

/*
 * A partitioned table's partitions are replaced together.  And emptying a target takes the rows of
 * every source table that goes to it.
 */
static void
choose_reload(Planner *planner, const Candidate *first)
{
	QualifiedName root = root_of(first->table->source);
	List *lineages = NIL;

	planner->plan->replaces = true;
	for (int known = -1; known < list_length(lineages);)
	{
		known = list_length(lineages);
		foreach_ptr (Candidate, candidate, planner->taken)
		{
			if (candidate->chosen ||
				!((candidate->request &&
				   same_qualified_name(root_of(candidate->table->source), root)) ||
				  overlaps_any(candidate, lineages)))
				continue;
			choose(planner, candidate);
			lineages = lappend(lineages, candidate->lineage);
		}
	}
}

/* A target may have partitions of its own.  It has the source's if it has any of them. */
static bool
lacks_partition(const Planner *planner, const Candidate *candidate)
{
	const List *ancestors = candidate->table->source->ancestors;

	if (!candidate->mends || ancestors == NIL ||
		get_rel_relkind(candidate->target) != RELKIND_PARTITIONED_TABLE)
		return false;
	foreach_ptr (const Candidate, sibling, planner->taken)
		if (sibling->target != candidate->target &&
			list_member_oid(sibling->lineage, candidate->target))
			return true;
	return find_inheritance_children(candidate->target, NoLock) == NIL;
}

static void
choose_reloads(Planner *planner, const Candidate *first)
{
	CopyPlan *plan = planner->plan;
	int64 bytes = first->bytes;

	plan->mends = first->mends;
	choose_reload(planner, first);
	foreach_ptr (const Candidate, candidate, planner->taken)
	{
		if (candidate->request == 0 || candidate->is_overtaken)
			continue;
		if (plan->mends && candidate->mends && !candidate->chosen &&
			candidate->held == first->held && list_length(plan->tasks) < MOST_MENDED_TABLES &&
			bytes + candidate->bytes <= MOST_MENDED_BYTES)
		{
			bytes += candidate->bytes;
			choose_reload(planner, candidate);
		}
		/* Those that wait for a later round are created now too, since they may refer to each
		 * other. */
		if (!OidIsValid(candidate->target) || lacks_partition(planner, candidate))
			note_missing(planner, candidate->table->source);
	}
}

CopyPlan *
plan_copy(Applier *applier, Source *source)
{
	CopyPlan *plan = palloc0(sizeof(CopyPlan));
	Planner planner = {applier, create_table(sizeof(Candidate)), create_table(sizeof(TargetUse)),
					   NIL, plan};
	const Candidate *oldest = NULL;

	read_candidates(&planner, source);
	settle_requests(&planner);
	progress_forget(applier->name);
	list_sort(planner.taken, compare_sizes);
	foreach_ptr (Candidate, candidate, planner.taken)
	{
		if (candidate->request == 0 || candidate->is_overtaken)
			continue;
		if (candidate->unfilled)
			choose(&planner, candidate);
		else if (oldest == NULL || candidate->request < oldest->request)
			oldest = candidate;
	}
	if (oldest != NULL && applier->link.replicat->pending_load == LOAD_NONE)
		choose_reloads(&planner, oldest);
	copy_require_readable(source, plan->tables);
	return plan;
}

static void
request_unfilled(Applier *applier, Oid id, const SourceTable *table)
{
	Oid target = rows_target_table(applier, table);

	(void) request_add(applier->name, &(CopyRequest){0, id, table->name});
	mark_add_new(applier->name, MARK_UNFILLED, id);
	if (OidIsValid(target))
		mark_add_new(applier->name, MARK_STALE, target);
}

/* Only an extension's script can have put rows in such a table. */
void
plan_note_created(Applier *applier, List *tables)
{
	foreach_ptr (const LoadTable, table, tables)
	{
		Oid target = rows_target_table(applier, table->source);

		if (!OidIsValid(target) || !created_by_load(RelationRelationId, target))
			continue;
		mark_add_new(applier->name, MARK_CREATED, table->id);
		if (contents_exist(target))
			(void) contents_delete(target, (WaitHook){0});
	}
}

void
plan_request_all(Applier *applier, Source *source, List *tables)
{
	foreach_ptr (const LoadTable, table, tables)
		request_unfilled(applier, table->id, table->source);
	plan_note_created(applier, tables);
	foreach_ptr (const QueryRow, row,
				 source_query(source, "SELECT * FROM (" TABLES_QUERY ") known WHERE is_overtaken"))
		request_unfilled(applier, column_oid(row, "oid"),
						 &(SourceTable){source->database,
										{column_text(row, "nspname"), column_text(row, "relname")},
										NIL});
}

void
plan_mend_all(Applier *applier, Source *source)
{
	copy_state_clear(applier->name);
	foreach_ptr (const LoadTable, table,
				 ask_listing(source, applier->link.replicat->extract, false))
	{
		if (!copy_takes_rows(applier->rules, table))
			continue;
		(void) request_add(applier->name, &(CopyRequest){0, table->id, table->source->name});
		mark_add_new(applier->name, MARK_MEND, table->id);
	}
}
