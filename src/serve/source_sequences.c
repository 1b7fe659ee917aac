/*
 * source_sequences.c
 *		The values of an extract's sequences, for a replicat that polls them.
 *
 * The replicat applies nothing while it waits for the answer, so this waits for no lock: a sequence
 * that is being altered or dropped is answered with NULL.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "ddl/lookup.h"
#include "ddl/shape.h"
#include "publish/neighbours.h"
#include "serve/answer.h"
#include "store/catalog.h"
#include "store/user_rows.h"
#include "wire/answers.h"

/*
 * The lock that nextval() takes.  It keeps out a RESTART, which would replace the sequence's file.
 */
#define READING_LOCK RowExclusiveLock

static bool
is_captured(const RuleSet *extract, const SourceTable *sequence, const SourceTable *table)
{
	if (rules_cover_sequence(extract, sequence))
		return true;
	return table && rules_for_table(extract, table) && !rules_exclude(extract, sequence);
}

static void
answer_value(FunctionCallInfo fcinfo, const RuleSet *extract, Relation sequence)
{
	Oid relid = RelationGetRelid(sequence);
	Oid table = lookup_owning_table(relid);
	SequenceValue value = {.sequence = ddl_source_table(relid),
						   .table = OidIsValid(table) ? ddl_source_table(table) : NULL,
						   .storage = sequence->rd_rel->relfilenode};
	StringInfoData message;

	if (!is_captured(extract, value.sequence, value.table) || neighbour_owns_table(relid) ||
		(relation_user_rows(relid) == NULL &&
		 (value.table == NULL || relation_user_rows(table) == NULL)))
		return;
	if (value.table)
		value.shape = shape_in(&(ShapeMemo){0}, RelationRelationId, table, relid);
	value.position = sequence_position(sequence);
	initStringInfo(&message);
	wire_put_sequence(&message, &value);
	answer_add(fcinfo, &message);
}

/* A relation that is not locked may vanish between two lookups: then NULL. */
static SourceTable *
name_unlocked(Oid relid)
{
	SourceTable *named = palloc0(sizeof(SourceTable));

	named->database = get_database_name(MyDatabaseId);
	named->name.schema = get_namespace_name(get_rel_namespace(relid));
	named->name.name = get_rel_name(relid);
	return named->name.schema && named->name.name ? named : NULL;
}

static void
answer_sequence(FunctionCallInfo fcinfo, const RuleSet *extract, Oid relid)
{
	Relation sequence;

	if (!ConditionalLockRelationOid(relid, READING_LOCK))
	{
		SourceTable *named = name_unlocked(relid);

		if (named && is_captured(extract, named, name_unlocked(lookup_owning_table(relid))))
			answer_add(fcinfo, NULL);
		return;
	}
	sequence = try_relation_open(relid, NoLock);
	if (sequence)
	{
		answer_value(fcinfo, extract, sequence);
		relation_close(sequence, NoLock);
	}
	UnlockRelationOid(relid, READING_LOCK);
}

PG_FUNCTION_INFO_V1(ddlgate_source_sequences);
Datum
ddlgate_source_sequences(PG_FUNCTION_ARGS)
{
	const RuleSet *extract = answer_begin(fcinfo);
	List *rows = catalog_query(
		"SELECT seqrelid FROM pg_sequence JOIN pg_class ON oid = seqrelid"
		" WHERE relpersistence = 'p' OR relpersistence = 'u' AND NOT pg_is_in_recovery()",
		0, NULL);

	foreach_ptr (const QueryRow, row, rows)
		answer_sequence(fcinfo, extract, column_oid(row, "seqrelid"));
	PG_RETURN_VOID();
}
