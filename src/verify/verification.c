/*
 * verification.c
 *		A whole verify: finding the differences, repairing them, and telling which are left.
 *
 * On a two-way link, this end's own writes differ until the source has applied them.  So there a
 * difference counts only if it is still the very same after that.
 *
 * Rows are repaired by the replicat, as a reload that changes only what differs, and sequences by
 * its next poll.  What was repaired is then compared once more, and only that shows it as repaired.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "shmem/control.h"
#include "store/copy_state.h"
#include "store/rule_store.h"
#include "sync/rows/two_way.h"
#include "util/query_row.h"
#include "util/steps.h"
#include "util/text.h"
#include "verify/await.h"
#include "verify/findings.h"
#include "verify/large_object_diff.h"
#include "verify/verification.h"

#define CONFIRMATIONS 2
#define LONGEST_RETURN_MS 10000
#define NAP_MS 20
#define MOST_CAUSES 10

typedef struct Verification
{
	Inquiry *inquiry;
	const Extent *extent;
	List *findings;

	List *slots; /* by which the source reads this database */
	XLogRecPtr own_writes;
	const char *lagging;
	bool keeps_large_objects;
} Verification;

static Verification *
verification_of(const void *argument)
{
	return *(Verification *const *) argument;
}

/* As much as shows whether these still hold. */
static Extent
extent_of(const Verification *state, List *findings)
{
	Extent extent = {state->extent->named, state->extent->names};

	foreach_ptr (const Finding, finding, findings)
	{
		extent.definitions |= finding_is(finding, FOUND_DEFINITION);
		extent.sequences |= finding_is(finding, FOUND_SEQUENCE);
		extent.large_objects |= finding_is_of_large_objects(finding);
		if (finding->tables != NIL &&
			(extent.tables == NIL || llast_oid(extent.tables) != llast_oid(finding->tables)))
			extent.tables = list_concat(extent.tables, finding->tables);
	}
	return extent;
}

static void
look_at_way_back(const void *argument)
{
	Verification *state = verification_of(argument);

	if (XLogRecPtrIsInvalid(state->own_writes))
	{
		state->slots = two_way_slots(state->inquiry->source, NIL);
		state->own_writes = state->slots != NIL ? two_way_written() : InvalidXLogRecPtr;
	}
	state->lagging = two_way_lagging(state->slots, state->own_writes);
}

static void
await_own_writes(Verification *state)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LONGEST_RETURN_MS);

	state->own_writes = InvalidXLogRecPtr;
	for (;;)
	{
		step_run(look_at_way_back, &state);
		if (state->lagging == NULL || GetCurrentTimestamp() > deadline)
			return;
		inquiry_show(state->inquiry, "waiting for the source to apply this end's writes", NULL);
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, NAP_MS,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

static bool
may_be_on_its_way(const Finding *finding)
{
	return finding->count > 0 && !finding_is(finding, FOUND_SEQUENCE) &&
		   !finding_is_of_large_objects(finding);
}

/* A count is never twice the same, so it stands if a listed row of its table does. */
static List *
confirmed(List *doubted, List *again)
{
	List *same = findings_common(again, doubted, true);
	List *kept = NIL;
	int next = 0;

	foreach_ptr (Finding, finding, again)
	{
		bool is_same = next < list_length(same) && list_nth(same, next) == finding;
		bool follows_row =
			kept != NIL && same_name(((Finding *) llast(kept))->object, finding->object);

		next += is_same;
		if (is_same || finding->has_failed || (finding_is(finding, FOUND_MORE) && follows_row))
			kept = lappend(kept, finding);
	}
	return kept;
}

static void
leave_unjudged(List *findings, const char *slot)
{
	foreach_ptr (Finding, finding, findings)
		*finding = *finding_create(
			FOUND_UNJUDGED, finding->object, finding->key,
			psprintf("the source has yet to read this end's own writes from slot %s\n%s", slot,
					 finding->detail));
}

static List *
find(Verification *state, const Extent *extent)
{
	List *certain = NIL;
	List *doubted = NIL;

	foreach_ptr (Finding, finding, survey(state->inquiry, extent))
		if (may_be_on_its_way(finding))
			doubted = lappend(doubted, finding);
		else
			certain = lappend(certain, finding);
	for (int i = 0; i < CONFIRMATIONS && findings_count(doubted) > 0; i++)
	{
		Extent part = extent_of(state, doubted);

		await_own_writes(state);
		if (state->lagging != NULL)
			leave_unjudged(doubted, state->lagging);
		if (state->lagging != NULL || state->slots == NIL)
			break;
		doubted = confirmed(doubted, findings_apart(survey(state->inquiry, &part), certain));
	}
	return list_concat(doubted, certain);
}

static void
request_tables(const void *argument)
{
	const Verification *state = verification_of(argument);
	const char *name = state->inquiry->name;
	StringInfo ids = makeStringInfo();
	List *held = NIL;

	foreach_ptr (Finding, finding, state->findings)
		held = finding->holds ? list_concat_unique_oid(held, finding->tables) : held;
	foreach_oid (id, extent_of(state, state->findings).tables)
		appendStringInfo(ids, "%s%u", ids->len ? "," : "", id);
	foreach_ptr (
		const QueryRow, row,
		source_query(
			state->inquiry->source,
			psprintf(
				"SELECT c.oid, nspname::text, relname::text, relkind = 'r' AS has_rows FROM pg_class c"
				" JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ANY ('{%s}') ORDER BY relpages",
				ids->data)))
	{
		Oid id = column_oid(row, "oid");

		(void) request_add(
			name,
			&(CopyRequest){0, id, {column_text(row, "nspname"), column_text(row, "relname")}});
		if (column_is_true(row, "has_rows"))
			mark_add_new(name, MARK_MEND, id);
		if (list_member_oid(held, id))
			mark_add_new(name, MARK_HELD, id);
	}
}

static void
judge_large_objects(const void *argument)
{
	Verification *state = verification_of(argument);

	state->keeps_large_objects = survey_keeps_large_objects(state->inquiry) != NULL;
}

static bool
can_be_repaired(const Finding *finding)
{
	return finding->count > 0 && (finding->tables != NIL || !finding_is(finding, FOUND_DEFINITION));
}

/* A table's creation brings its sequences, and may bring its schema. */
static void
judge_repair(Verification *state, const Extent *extent)
{
	List *left = find(state, extent);
	List *vague = NIL;

	/* What the second look has left unlisted, or could not compare, may be any of them. */
	foreach_ptr (Finding, finding, left)
		if (finding_is(finding, FOUND_MORE) || finding->has_failed)
			vague = lappend(vague, unconstify(char *, finding->object));
	foreach_ptr (Finding, finding, findings_apart(state->findings, left))
		finding->repaired = !text_is_listed(vague, finding->object) &&
							(can_be_repaired(finding) ||
							 (finding_is(finding, FOUND_DEFINITION) && extent->definitions));
	state->findings = list_concat(state->findings, findings_apart(left, state->findings));
}

static void
repair(Verification *state, bool is_requested)
{
	Inquiry *inquiry = state->inquiry;
	List *repairable = NIL;
	Extent extent;

	foreach_ptr (Finding, finding, state->findings)
		if (can_be_repaired(finding))
			repairable = lappend(repairable, finding);
	extent = extent_of(state, repairable);
	if (!is_requested && extent.tables != NIL)
		step_run(request_tables, &state);
	if (extent.large_objects)
	{
		step_run(judge_large_objects, &state);
		(void) large_objects_mend(inquiry, state->keeps_large_objects, NULL);
		source_execute(inquiry->reader, "ROLLBACK");
	}
	inquiry_show(inquiry, "repairing", NULL);
	if (is_requested || repairable != NIL)
		await_sync(inquiry->name, DT_NOEND);
	if (repairable != NIL)
		judge_repair(state, &extent);
}

static void
tell(const Verification *state, bool repairs)
{
	int unjudged = 0;
	int64 left = 0;

	foreach_ptr (const Finding, finding, state->findings)
	{
		unjudged += finding_is(finding, FOUND_UNJUDGED);
		left += finding->repaired ? 0 : finding->count;
	}
	if (unjudged > 0)
		ereport(WARNING,
				errmsg_plural("%d thing could not be judged", "%d things could not be judged",
							  unjudged, unjudged),
				errhint("See ddlgate.differences WHERE kind = 'unjudged'."));
	if (repairs && left > 0)
		ereport(WARNING,
				errmsg_plural("%lld difference was not repaired",
							  "%lld differences were not repaired", left, (long long) left),
				errhint("See ddlgate.differences WHERE NOT repaired."));
}

static void
name_likely_causes(void *argument)
{
	const Verification *state = argument;
	StringInfo causes = makeStringInfo();
	int count = 0;

	if (geterrcode() != ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE)
		return;
	foreach_ptr (const Finding, finding, state->findings ? state->findings : state->inquiry->found)
		if (finding->tables == NIL && finding->key != NULL &&
			(finding_is(finding, FOUND_DEFINITION) || finding_is(finding, FOUND_UNJUDGED)) &&
			++count <= MOST_CAUSES)
			appendStringInfo(causes, "%s%s of %s", causes->len ? ", " : "", finding->key,
							 finding->object);
	if (count > 0)
		errcontext(
			"repairing although these definitions differ: %s%s.  ddlgate.differences has both sides; "
			"make those agree that the error concerns, and call ddlgate.start_replicat('%s')",
			causes->data, count > MOST_CAUSES ? " and more" : "", state->inquiry->name);
}

static int64
run(Inquiry *inquiry, const Extent *extent, bool repairs, bool is_requested)
{
	Verification state = {inquiry, extent};
	ErrorContextCallback context = {error_context_stack, name_likely_causes, &state};

	if (repairs)
		error_context_stack = &context;
	state.findings = find(&state, extent);
	findings_store(inquiry->name, state.findings);
	if (repairs)
	{
		repair(&state, is_requested);
		findings_store(inquiry->name, state.findings);
	}
	error_context_stack = context.previous;
	tell(&state, repairs);
	foreach_ptr (const Finding, finding, is_requested ? state.findings : NIL)
		if (finding_is(finding, FOUND_DEFINITION) && !finding->repaired)
			ereport(WARNING,
					errmsg("%s of %s could not be brought back", finding->key, finding->object),
					errdetail_internal("%s", finding->detail));
	return findings_count(state.findings);
}

int64
verification_run(Inquiry *inquiry, const Extent *extent, bool repairs)
{
	return run(inquiry, extent, repairs, false);
}

int64
verification_follow_resync(Inquiry *inquiry)
{
	return run(inquiry,
			   &(Extent){.definitions = true,
						 .sequences = true,
						 .large_objects = true,
						 .every_table = true,
						 .stores_early = true},
			   true, true);
}
