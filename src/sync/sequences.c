/*
 * sequences.c
 *		Polling the source's sequences, and advancing the target's.
 *
 * A sequence only ever moves the way it counts, and only when it is behind, so two databases that
 * poll each other fall quiet.  A periodic poll leaves out what the one before it already saw; a
 * poll for wait_for_sync leaves out nothing.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/pg_sequence.h"
#include "common/hashfn.h"
#include "common/int.h"
#include "common/int128.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "apply/rows/row_table.h"
#include "ddl/lookup.h"
#include "ddl/shape.h"
#include "remote/ask.h"
#include "shmem/live.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "sync/sequences.h"
#include "wire/answers.h"

typedef struct LastPoll
{
	HTAB *answers; /* a hash of each */
	uint64 ticket;
	uint64 rules_generation;
	bool applied;
} LastPoll;

static LastPoll last_poll;

static bool
last_poll_holds(const LastPoll *poll)
{
	return last_poll.applied && last_poll.ticket == poll->ticket &&
		   last_poll.rules_generation == poll->rules_generation;
}

/* Note an answer, and tell whether it is news. */
static bool
note_answer(LastPoll *poll, const WireReader *answer)
{
	uint64 hash = hash_bytes_extended((const unsigned char *) answer->next,
									  (int) (answer->end - answer->next), 0);

	hash_search(poll->answers, &hash, HASH_ENTER, NULL);
	return !last_poll_holds(poll) || !hash_search(last_poll.answers, &hash, HASH_FIND, NULL);
}

List *
sequences_read(Applier *applier, Source *source, bool *met_lock)
{
	HASHCTL hashes = {.keysize = sizeof(uint64), .entrysize = sizeof(uint64)};
	LastPoll poll = {.ticket = live_sync_ticket(), .rules_generation = catalog_generation()};
	List *answers = ask_source(source, "source_sequences", applier->link.replicat->extract, NULL);
	List *values = NIL;

	Assert(!IsTransactionState());

	/* Converting a name's encoding may read the catalogs. */
	catalog_begin();
	poll.answers =
		hash_create("ddlgate sequences", list_length(answers), &hashes, HASH_ELEM | HASH_BLOBS);
	*met_lock = false;
	foreach_ptr (WireReader, answer, answers)
		if (answer == NULL)
			*met_lock = true;
		else if (note_answer(&poll, answer))
			values = lappend(values, wire_get_sequence(answer));
	catalog_commit();

	poll.applied = values == NIL;
	hash_destroy(last_poll.answers);
	last_poll = poll;
	return values;
}

void
sequences_forget(void)
{
	last_poll.applied = false;
}

static Oid
find_in_table(const TableRules *rules, const SequenceValue *value)
{
	Oid table = relation_named(rules->target);
	Oid found = InvalidOid;

	if (OidIsValid(table) && value->shape)
		found = shape_find(&(ShapeMemo){0}, RelationRelationId, table, value->shape);
	if (OidIsValid(found))
		return found;
	return relation_named((QualifiedName){rules->target.schema, value->sequence->name.name});
}

static Oid
find_counterpart(const RuleSet *rules, const SequenceValue *value)
{
	const TableRules *line;
	Oid found = InvalidOid;

	if (rules_exclude(rules, value->sequence))
		return InvalidOid;
	if (value->table && (line = rules_for_table(rules, value->table)) != NULL)
		found = find_in_table(line, value);
	if (!OidIsValid(found) && (line = rules_for_table(rules, value->sequence)) != NULL)
		found = relation_named(row_table_home(value->sequence, line->target));
	return found;
}

static FormData_pg_sequence
read_options(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(SEQRELID, ObjectIdGetDatum(relid));
	FormData_pg_sequence options;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for sequence %u", relid);
	options = *(Form_pg_sequence) GETSTRUCT(tuple);
	ReleaseSysCache(tuple);
	return options;
}

static INT128
next_value(SequencePosition position, int64 increment)
{
	INT128 next = int64_to_int128(position.last_value);

	if (position.is_called)
		int128_add_int64(&next, increment);
	return next;
}

static bool
is_behind(Relation sequence, SequencePosition wanted)
{
	int64 increment = read_options(RelationGetRelid(sequence)).seqincrement;
	int order = int128_compare(next_value(sequence_position(sequence), increment),
							   next_value(wanted, increment));

	return increment > 0 ? order < 0 : order > 0;
}

/* NULL unless the target has it and it is behind.  With wanted NULL it may stand anywhere. */
static Relation
open_if_behind(Oid relid, const SequencePosition *wanted, LOCKMODE lock)
{
	Relation sequence = OidIsValid(relid) ? try_relation_open(relid, lock) : NULL;

	if (sequence == NULL)
		return NULL;
	if (sequence->rd_rel->relkind == RELKIND_SEQUENCE && !IsSystemRelation(sequence) &&
		RelationGetNamespace(sequence) != catalog_schema() &&
		(wanted == NULL || is_behind(sequence, *wanted)))
		return sequence;
	relation_close(sequence, lock);
	return NULL;
}

static bool
is_sent_on(Oid relid)
{
	Oid table = lookup_owning_table(relid);

	foreach_ptr (const RuleSet, extract, rule_store_extracts())
		if (rules_cover_sequence(extract, ddl_source_table(relid)) ||
			(OidIsValid(table) && rules_for_table(extract, ddl_source_table(table)) != NULL))
			return true;
	return false;
}

/*
 * Each end may have values of its own, such as the odd ones, so a sequence keeps to its
 * progression.  One that is polled in turn stays short of the other's, or they would leapfrog.
 */
static SequenceValue
within_progression(Oid relid, const SequenceValue *value)
{
	Relation sequence = open_if_behind(relid, &value->position, AccessShareLock);
	SequenceValue near = *value;
	SequencePosition *wanted = &near.position;
	SequencePosition own;
	FormData_pg_sequence options;
	int64 excess;
	int64 further;

	if (sequence == NULL)
		return near;
	options = read_options(relid);
	own = sequence_position(sequence);
	relation_close(sequence, AccessShareLock);
	if (options.seqincrement == -1)
		return near;
	excess = (wanted->last_value % options.seqincrement - own.last_value % options.seqincrement) %
			 options.seqincrement;
	if (excess == 0)
		return near;
	excess += (excess > 0) == (options.seqincrement > 0) ? 0 : options.seqincrement;
	*wanted = (SequencePosition){wanted->last_value - excess, true};
	if (value->position.is_called && !is_sent_on(relid) &&
		!pg_add_s64_overflow(wanted->last_value, options.seqincrement, &further) &&
		further >= options.seqmin && further <= options.seqmax)
		wanted->last_value = further;
	return near;
}

static bool
has_room(Relation sequence, const SequenceValue *value)
{
	FormData_pg_sequence options = read_options(RelationGetRelid(sequence));
	int64 wanted = value->position.last_value;

	if (wanted >= options.seqmin && wanted <= options.seqmax)
		return true;
	ereport(WARNING, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("sequence \"%s\" cannot follow the source's %s to %lld",
				   RelationGetRelationName(sequence), relation_label(value->sequence->name),
				   (long long) wanted),
			errhint("Widen its bounds with ALTER SEQUENCE."));
	return false;
}

/* Whoever may draw a sequence's values can bring it as far: an identity's, by inserting rows. */
static void
require_right_to_draw(Oid role, Relation sequence)
{
	Oid relid = RelationGetRelid(sequence);
	Oid table;
	int32 column;
	const char *name;

	if (pg_class_aclcheck(relid, role, ACL_USAGE | ACL_UPDATE) == ACLCHECK_OK ||
		(sequenceIsOwned(relid, DEPENDENCY_INTERNAL, &table, &column) &&
		 pg_class_aclcheck(table, role, ACL_INSERT) == ACLCHECK_OK))
		return;
	name = relation_label(ddl_source_table(relid)->name);
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for sequence %s", name),
			errhint("Run GRANT USAGE ON SEQUENCE %s TO %s, and call ddlgate.start_replicat().",
					name, quote_identifier(GetUserNameFromId(role, false))));
}

static void
set_position(const Applier *applier, Relation sequence, SequencePosition position)
{
	if (OidIsValid(applier->run_as))
		require_right_to_draw(applier->run_as, sequence);
	DirectFunctionCall3(setval3_oid, ObjectIdGetDatum(RelationGetRelid(sequence)),
						Int64GetDatum(position.last_value), BoolGetDatum(position.is_called));
}

/* A load that brings definitions has made the sequence, so it has no values of its own. */
static bool
is_copy(const Applier *applier)
{
	return applier->link.replicat->pending_load == LOAD_ALL;
}

/*
 * It is checked again under a lock that blocks nextval().  Otherwise nextval() could pass the new
 * position meanwhile, and the sequence would be set back.
 */
static void
advance(const Applier *applier, const SequenceValue *polled)
{
	Oid relid = find_counterpart(applier->rules, polled);
	SequenceValue near = is_copy(applier) ? *polled : within_progression(relid, polled);
	const SequenceValue *value = &near;
	Relation sequence = open_if_behind(relid, &value->position, AccessShareLock);

	if (sequence == NULL)
		return;
	relation_close(sequence, AccessShareLock);
	sequence = open_if_behind(relid, &value->position, ShareLock);
	if (sequence == NULL)
		return;
	if (has_room(sequence, value))
		set_position(applier, sequence, value->position);
	relation_close(sequence, ShareLock);
}

void
sequences_advance(Applier *applier, List *values)
{
	MemoryContext caller = CurrentMemoryContext;

	Assert(!IsTransactionState());
	for (int done = 0; done < list_length(values);)
	{
		int end = Min(done + SEQUENCES_PER_TRANSACTION, list_length(values));

		StartTransactionCommand();
		while (done < end)
			advance(applier, list_nth(values, done++));
		CommitTransactionCommand();
	}
	MemoryContextSwitchTo(caller);
	last_poll.applied = true;
}

Relation
sequence_open_if_behind(const Applier *applier, const SequenceValue *value)
{
	Oid relid = find_counterpart(applier->rules, value);
	SequenceValue near = within_progression(relid, value);

	return open_if_behind(relid, &near.position, AccessShareLock);
}

bool
sequence_set_exactly(const Applier *applier, const SequenceValue *value)
{
	Relation sequence =
		open_if_behind(find_counterpart(applier->rules, value), NULL, AccessShareLock);
	SequencePosition now;
	bool fits;

	if (sequence == NULL)
		return true;
	now = sequence_position(sequence);
	fits = has_room(sequence, value);
	if (fits && (now.last_value != value->position.last_value ||
				 now.is_called != value->position.is_called))
		set_position(applier, sequence, value->position);
	relation_close(sequence, AccessShareLock);
	return fits;
}
