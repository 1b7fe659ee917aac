/*
 * survey.c
 *		Comparing the two ends once, under as many snapshots as it takes.
 *
 * Each round borrows a snapshot of the source from the replicat's worker, together with one of this
 * database at the same position.  It compares all the parts that are left.  An error ends the
 * round. After a passing one, as when a table was rewritten, that part comes first in the next.
 * Otherwise it is reported as unjudged.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compare/definition_diff.h"
#include "compare/row_report.h"
#include "serve/as_of.h"
#include "shmem/loan.h"
#include "sync/job/snapshot.h"
#include "sync/rows/copy.h"
#include "sync/rows/two_way.h"
#include "util/steps.h"
#include "util/subtransaction.h"
#include "verify/await.h"
#include "verify/findings.h"
#include "verify/large_object_diff.h"
#include "verify/sequence_diff.h"
#include "verify/survey.h"

#define MOST_TRIES 5

typedef enum PartKind
{
	PART_SEQUENCES,
	PART_DEFINITIONS,
	PART_LARGE_OBJECTS,
	PART_KINDS
} PartKind;

/* One of those, or a source table. */
typedef struct Part
{
	Oid table;
	bool is_pending;
	int tries;
} Part;

typedef struct Survey
{
	Inquiry *inquiry;
	const Extent *extent;
	MemoryContext context;
	Part others[PART_KINDS];
	HTAB *tables; /* of Part; NULL until they have been listed */
	List *findings;

	/* Of the round */
	List *sequences;
	NameData snapshot;
	List *in_hand; /* of Part */
	const char *in_hand_name;
} Survey;

static Survey *
survey_of(const void *argument)
{
	return *(Survey *const *) argument;
}

static void
connect_round(const void *argument)
{
	Survey *state = survey_of(argument);

	await_require_started(state->inquiry->name);
	inquiry_connect(state->inquiry);
	if (state->others[PART_SEQUENCES].is_pending)
		state->sequences = sequences_before(state->inquiry);
}

static void
take_snapshots(Survey *state)
{
	Inquiry *inquiry = state->inquiry;

	PushActiveSnapshot(GetTransactionSnapshot());
	as_of_shun_indexes();
	snapshot_import(inquiry->reader, NameStr(state->snapshot));
	if (!loan_close(inquiry->name, NameStr(state->snapshot)))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the replicat went on before the source's snapshot was taken over"));
}

static void
settle(Survey *state, List *findings)
{
	state->findings = findings_keep(state->findings, findings, state->context);
	state->inquiry->found = state->findings;
	foreach_ptr (Part, part, state->in_hand)
	{
		state->inquiry->progress.tables_done += part->is_pending && OidIsValid(part->table);
		part->is_pending = false;
	}
	state->in_hand = NIL;
}

const char *
survey_keeps_large_objects(const Inquiry *inquiry)
{
	if (list_length(replicat_states()) > 1)
		return "another replicat may have brought them";
	return two_way_slots(inquiry->source, NIL) != NIL ? "the link runs both ways" : NULL;
}

static void
compare_other(Survey *state, const Comparison *comparison, PartKind kind)
{
	static const char *const names[] = {[PART_SEQUENCES] = "sequences",
										[PART_DEFINITIONS] = "definitions",
										[PART_LARGE_OBJECTS] = "large objects"};
	Inquiry *inquiry = state->inquiry;

	if (!state->others[kind].is_pending)
		return;
	state->in_hand = list_make1(&state->others[kind]);
	state->in_hand_name = kind == PART_LARGE_OBJECTS ? LARGE_OBJECTS_NAME : names[kind];
	inquiry_show(inquiry, psprintf("comparing %s", names[kind]), NULL);
	if (kind == PART_SEQUENCES)
		settle(state, sequences_report(inquiry, state->sequences, state->extent->names));
	else if (kind == PART_DEFINITIONS)
		settle(state, definitions_report(comparison, state->extent->named));
	else
		settle(state, large_objects_report(inquiry, survey_keeps_large_objects(inquiry)));
}

/* A table that is made later has been compared with nothing, and its rows come by the stream. */
static void
note_tables(Survey *state, List *tables)
{
	HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(Part), .hcxt = state->context};
	List *ids = NIL;

	foreach_ptr (const LoadTable, table, state->extent->every_table ? tables : NIL)
		ids = lappend_oid(ids, table->id);
	state->tables =
		hash_create("ddlgate survey", 256, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	foreach_oid (id, list_concat(ids, state->extent->tables))
		*(Part *) hash_search(state->tables, &id, HASH_ENTER, NULL) = (Part){id, true};
	state->inquiry->progress.tables_done = state->inquiry->progress.tables_total = 0;
	foreach_ptr (const LoadTable, table, tables)
		state->inquiry->progress.tables_total +=
			hash_search(state->tables, &table->id, HASH_FIND, NULL) != NULL;
}

static List *
pending_parts(const Survey *state, const TableGroup *group)
{
	List *parts = NIL;

	foreach_oid (id, group_sources(group))
	{
		Part *part = hash_search(state->tables, &id, HASH_FIND, NULL);

		if (part != NULL && part->is_pending)
			parts = lappend(parts, part);
	}
	return parts;
}

/* The definitions have said so already, unless the rules exclude the table's DDL. */
static List *
report_absent(const Survey *state, const TableGroup *group)
{
	Finding *finding =
		finding_create(FOUND_DEFINITION, group->name, "table",
					   finding_both_sides("a table whose rows are replicated", NULL));

	finding->tables = group_sources(group);
	if (state->inquiry->applier->rules->options.ignore_missing_objects)
		return NIL;
	return findings_apart(list_make1(finding), state->findings);
}

static void
compare_group(Survey *state, Comparison *comparison, TableGroup *group, List *parts)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "table", ALLOCSET_DEFAULT_SIZES);

	state->in_hand = parts;
	state->in_hand_name = group->name;
	inquiry_show(state->inquiry, "comparing rows", group->name);
	MemoryContextSwitchTo(context);
	foreach_ptr (const Sender, sender, group->senders)
		copy_require_readable(comparison->source,
							  list_make1(unconstify(LoadTable *, sender->table)));
	comparison->room = Max(MOST_LISTED_IN_ALL - list_length(state->findings), 0);
	settle(state, OidIsValid(group->target) ? rows_report(comparison, group)
											: report_absent(state, group));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

static void
compare_groups(Survey *state, Comparison *comparison, List *groups, bool only_tried)
{
	foreach_ptr (TableGroup, group, groups)
	{
		List *parts = pending_parts(state, group);

		if (parts != NIL && (!only_tried || ((const Part *) linitial(parts))->tries > 0))
			compare_group(state, comparison, group, parts);
	}
}

static void
compare_round(const void *argument)
{
	Survey *state = survey_of(argument);
	Inquiry *inquiry = state->inquiry;
	Comparison *comparison;
	List *tables;
	List *groups;

	take_snapshots(state);
	comparison = comparison_create(inquiry->applier, inquiry->reader, inquiry_hook(inquiry));
	comparison->rows = inquiry->progress.rows;
	inquiry->comparison = comparison;
	tables = comparison_tables(comparison, false);
	groups = groups_form(comparison, tables);
	if (state->tables == NULL)
		note_tables(state, tables);

	compare_groups(state, comparison, groups, true);
	compare_other(state, comparison, PART_SEQUENCES);
	compare_other(state, comparison, PART_DEFINITIONS);
	compare_groups(state, comparison, groups, false);
	compare_other(state, comparison, PART_LARGE_OBJECTS);
	PopActiveSnapshot();
}

static ErrorData *
try_round(Survey *state)
{
	Inquiry *inquiry = state->inquiry;
	ErrorData *error = step_try(connect_round, &state);

	if (error != NULL)
		return error;
	if (state->extent->stores_early && state->findings != NIL)
		findings_store(inquiry->name, state->findings);
	inquiry_show(inquiry, "waiting for the replicat", NULL);
	loan_ask(inquiry->name);
	state->snapshot = await_offer(inquiry->name);

	XactIsoLevel = XACT_REPEATABLE_READ;
	XactReadOnly = true;
	error = step_try(compare_round, &state);
	(void) loan_close(inquiry->name, NameStr(state->snapshot));
	inquiry->comparison = NULL;
	return error;
}

/* Returns false if the error was of no part. */
static bool
blame(Survey *state, const ErrorData *error)
{
	bool gives_up = !error_is_passing(error->sqlerrcode);

	if (state->in_hand == NIL)
		return false;
	foreach_ptr (Part, part, state->in_hand)
		gives_up |= ++part->tries == MOST_TRIES;
	if (gives_up)
	{
		Finding *finding = finding_create(
			FOUND_UNJUDGED, state->in_hand_name, NULL,
			error->hint ? psprintf("%s\n%s", error->message, error->hint) : error->message);

		finding->has_failed = true;
		settle(state, list_make1(finding));
	}
	state->in_hand = NIL;
	return true;
}

List *
survey(Inquiry *inquiry, const Extent *extent)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "ddlgate round", ALLOCSET_DEFAULT_SIZES);
	Survey state = {inquiry, extent, caller};
	ErrorData *error;
	int faults = 0;

	inquiry->found = NIL;
	state.others[PART_SEQUENCES].is_pending = extent->sequences;
	state.others[PART_DEFINITIONS].is_pending = extent->definitions;
	state.others[PART_LARGE_OBJECTS].is_pending = extent->large_objects;
	MemoryContextSwitchTo(context);
	while ((error = try_round(&state)) != NULL)
	{
		faults = blame(&state, error) ? 0 : faults + 1;
		if (faults == MOST_TRIES || (faults > 0 && !error_is_passing(error->sqlerrcode)))
			ReThrowError(error);
		MemoryContextReset(context);
	}
	source_execute(inquiry->reader, "ROLLBACK");
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return state.findings;
}
