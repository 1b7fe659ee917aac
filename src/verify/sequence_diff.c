/*
 * sequence_diff.c
 *		Finding the sequences that are behind.
 *
 * No snapshot covers a sequence, and a busy one is always ahead of the last poll.  But the worker
 * polls before it lends.  So one that has not moved on the source since before then must be level.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/rel.h"

#include "ddl/statement.h"
#include "remote/ask.h"
#include "sync/sequences.h"
#include "verify/sequence_diff.h"

List *
sequences_before(const Inquiry *inquiry)
{
	return ask_source(inquiry->source, "source_sequences", inquiry->applier->link.replicat->extract,
					  NULL);
}

static bool
is_chosen(const SequenceValue *value, List *owners)
{
	foreach_ptr (const QualifiedName, owner, value->table ? owners : NIL)
		if (relation_is_under(value->table, *owner))
			return true;
	return owners == NIL;
}

static bool
is_among(const WireReader *answer, List *answers)
{
	foreach_ptr (const WireReader, other, answers)
		if (other && other->end - other->next == answer->end - answer->next &&
			memcmp(other->next, answer->next, answer->end - answer->next) == 0)
			return true;
	return false;
}

static const char *
shown(SequencePosition position)
{
	return psprintf(INT64_FORMAT "%s", position.last_value,
					position.is_called ? "" : ", not yet drawn");
}

static Finding *
judge(const Inquiry *inquiry, WireReader answer, List *owners)
{
	const SequenceValue *value = wire_get_sequence(&answer);
	Relation sequence =
		is_chosen(value, owners) ? sequence_open_if_behind(inquiry->applier, value) : NULL;
	Finding *finding;

	if (sequence == NULL)
		return NULL;
	finding = finding_create(
		FOUND_SEQUENCE, relation_label(ddl_source_table(RelationGetRelid(sequence))->name), NULL,
		finding_both_sides(shown(value->position), shown(sequence_position(sequence))));
	relation_close(sequence, AccessShareLock);
	return finding;
}

List *
sequences_report(const Inquiry *inquiry, List *before, List *owners)
{
	List *answers = NIL;
	List *behind = NIL;
	List *findings = NIL;
	List *after;

	foreach_ptr (WireReader, answer, before)
	{
		Finding *finding = answer ? judge(inquiry, *answer, owners) : NULL;

		if (finding == NULL)
			continue;
		answers = lappend(answers, answer);
		behind = lappend(behind, finding);
	}
	after = behind != NIL ? sequences_before(inquiry) : NIL;
	foreach_ptr (Finding, finding, behind)
		if (is_among(list_nth(answers, foreach_current_index(finding)), after))
			findings = lappend(findings, finding);
	return findings;
}
