/*
 * comparison.c
 *		Comparing this database with a replicat's source, and what that finds.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "utils/memutils.h"

#include "apply/lines/rows.h"
#include "apply/rows/row_contents.h"
#include "compare/comparison.h"
#include "remote/ask.h"
#include "store/rule_store.h"
#include "util/subtransaction.h"
#include "wire/answers.h"

typedef struct Neighbour
{
	const char *name;
	Comparison *comparison;
} Neighbour;

static void
note_tables_of(const void *argument)
{
	const Neighbour *neighbour = argument;
	const Replicat *replicat = replicat_read(neighbour->name);
	Applier other = {.rules = rule_store_require(neighbour->name)};
	Source *source = source_connect_plainly(replicat);

	foreach_ptr (WireReader, answer, ask_source(source, "source_tables", replicat->extract, NULL))
		neighbour->comparison->shared = lappend(
			neighbour->comparison->shared,
			contents_lineage(rows_target_table(&other, wire_get_load_table(answer)->source)));
	source_disconnect(source);
}

Comparison *
comparison_create(Applier *applier, Source *source, WaitHook hook)
{
	Comparison *comparison = palloc(sizeof(Comparison));

	*comparison = (Comparison){.applier = applier,
							   .source = source,
							   .hook = hook,
							   .seed = pg_prng_uint64(&pg_global_prng_state)};
	foreach_ptr (const ReplicatState, state, replicat_states())
	{
		ErrorData *error;

		if (strcmp(state->name, applier->name) == 0)
			continue;
		error = subtransaction_try(note_tables_of, &(Neighbour){state->name, comparison});
		if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
			ReThrowError(error);
		comparison->has_neighbours = true;
		comparison->shares_all |= error != NULL;
	}
	return comparison;
}

bool
comparison_is_shared(const Comparison *comparison, Oid target)
{
	List *lineage = comparison->shared != NIL ? contents_lineage(target) : NIL;

	foreach_ptr (const List, shared, comparison->shared)
		if (contents_overlap(lineage, shared))
			return true;
	return comparison->shares_all;
}

List *
comparison_tables(const Comparison *comparison, bool unlogged)
{
	const Applier *applier = comparison->applier;
	List *tables = NIL;

	foreach_ptr (LoadTable, table,
				 ask_listing(comparison->source, applier->link.replicat->extract, unlogged))
	{
		const TableRules *rules = rules_for_table(applier->rules, table->source);

		if (rules == NULL || !rules->inserts)
			continue;
		table->updates &= rules->updates;
		table->removals &= rules->deletes && rules->truncates && !rules->updates_deletes;
		tables = lappend(tables, table);
	}
	return tables;
}

Finding *
finding_create(const char *kind, const char *object, const char *key, const char *detail)
{
	Finding *finding = palloc(sizeof(Finding));

	*finding =
		(Finding){kind, object, key, detail, .count = strcmp(kind, FOUND_UNJUDGED) == 0 ? 0 : 1};
	return finding;
}

char *
finding_both_sides(const char *source, const char *target)
{
	return psprintf("source: %s\ntarget: %s", source ? source : "(none)",
					target ? target : "(none)");
}
