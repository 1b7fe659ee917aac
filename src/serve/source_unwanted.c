/*
 * source_unwanted.c
 *		The relations that a load's pg_dump need neither lock nor read.
 *
 * They are those of which an extract's rules can pass no statement at all.  pg_dump leaves out more
 * with a relation than its own statements: its place in a publication, its statistics, the ATTACH
 * of a partition.  So one that has such things is kept, and tables that inherit from each other are
 * kept or left out together, with their sequences.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "ddl/lookup.h"
#include "ddl/tokens.h"
#include "rules/compiled.h"
#include "serve/answer.h"
#include "serve/as_of.h"
#include "serve/sent.h"
#include "store/catalog.h"
#include "wire/buffer.h"

/* Each pattern becomes a regular expression, and a long one is slow to compile. */
#define PATTERN_BYTES 2000

#define RELATIONS_QUERY                                                                            \
	"SELECT c.oid, nspname, relname, c.oid IN (SELECT prrelid FROM pg_publication_rel UNION ALL"   \
	"  SELECT stxrelid FROM pg_statistic_ext UNION ALL SELECT objid FROM pg_depend"                \
	"  WHERE classid = 'pg_class'::regclass AND deptype = 'e') AS has_more"                        \
	" FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"                                 \
	" WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND relpersistence <> 't' ORDER BY 2, 3"

#define TIES_QUERY                                                                                 \
	"SELECT inhrelid AS one, inhparent AS other FROM pg_inherits UNION ALL"                        \
	" SELECT objid, refobjid FROM pg_depend JOIN pg_sequence ON seqrelid = objid"                  \
	" WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i')"

typedef struct Listing
{
	const RuleSet *extract;
	List *relations; /* of QueryRow */
} Listing;

/* Whether a clause could match some statement on an UNMAPPED relation, or on a part of it. */
static bool
may_match(const Clause *clause, const SourceTable *table)
{
	const char *schema = clause->objname ? clause->objname->schema : NULL;

	return (clause->any_scope || clause->scope == SCOPE_UNMAPPED) &&
		   (schema == NULL || glob_matches(schema, table->name.schema));
}

static bool
must_match(const Clause *clause, const SourceTable *table)
{
	return may_match(clause, table) && clause->optypes == NIL && clause->objtypes == NIL &&
		   !clause_searches_text(clause) &&
		   (!clause->objname || pattern_matches(clause->objname, table->database, table->name));
}

static bool
may_pass(const RuleSet *extract, Oid relid)
{
	const Filter *filter = &extract->compiled->ddl;
	const SourceTable *table = ddl_source_table(relid);
	Placement placement = rules_place(extract, table);

	/* A sequence that a table owns is judged by that table's name. */
	if (OidIsValid(lookup_owning_table(relid)))
		return false;
	if ((placement.line != NULL && !placement.excluded) ||
		(get_rel_relkind(relid) == RELKIND_SEQUENCE && rules_cover_sequence(extract, table)))
		return true;
	foreach_ptr (const Clause, clause, filter->excludes)
		if (must_match(clause, table))
			return false;
	foreach_ptr (const Clause, clause, filter->includes)
		if (may_match(clause, table))
			return true;
	return filter->includes == NIL && filter->excludes != NIL;
}

static void
note_wanted(const void *argument)
{
	const Listing *listing = argument;

	foreach_ptr (const QueryRow, row, listing->relations)
	{
		CHECK_FOR_INTERRUPTS();
		if (column_is_true(row, "has_more") || schema_is_internal(column_text(row, "nspname")) ||
			may_pass(listing->extract, column_oid(row, "oid")))
			sent_note_relation(column_oid(row, "oid"));
	}
}

static void
note_tied(List *ties)
{
	for (bool more = true; more;)
	{
		more = false;
		CHECK_FOR_INTERRUPTS();
		foreach_ptr (const QueryRow, tie, ties)
		{
			if (sent_covers(column_oid(tie, "one")) == sent_covers(column_oid(tie, "other")))
				continue;
			sent_note_relation(column_oid(tie, "one"));
			sent_note_relation(column_oid(tie, "other"));
			more = true;
		}
	}
}

static void
answer_pattern(FunctionCallInfo fcinfo, const char *schema, const char *names)
{
	StringInfo message = makeStringInfo();

	wire_put_string(message, psprintf("%s.(%s)", quote_always(schema), names));
	answer_add(fcinfo, message);
}

static void
answer_schema(FunctionCallInfo fcinfo, const char *schema, List *unwanted, bool are_all)
{
	StringInfo names = makeStringInfo();

	if (are_all)
	{
		answer_pattern(fcinfo, schema, "*");
		return;
	}
	foreach_ptr (const char, name, unwanted)
	{
		appendStringInfo(names, "%s%s", names->len ? "|" : "", quote_always(name));
		if (names->len < PATTERN_BYTES && name != llast(unwanted))
			continue;
		answer_pattern(fcinfo, schema, names->data);
		resetStringInfo(names);
	}
}

/* Answers with patterns for --exclude-table, and notes the other relations for the drift check. */
PG_FUNCTION_INFO_V1(ddlgate_source_unwanted);
Datum
ddlgate_source_unwanted(PG_FUNCTION_ARGS)
{
	const RuleSet *extract = answer_begin(fcinfo);
	List *relations = catalog_query(RELATIONS_QUERY, 0, NULL);
	List *unwanted = NIL;
	bool are_all = true;

	as_of_snapshot(note_wanted, &(Listing){extract, relations});
	note_tied(catalog_query(TIES_QUERY, 0, NULL));
	foreach_ptr (const QueryRow, row, relations)
	{
		const char *schema = column_text(row, "nspname");
		int next = foreach_current_index(row) + 1;

		if (sent_covers(column_oid(row, "oid")))
			are_all = false;
		else
			unwanted = lappend(unwanted, column_text(row, "relname"));
		if (next < list_length(relations) &&
			strcmp(column_text(list_nth(relations, next), "nspname"), schema) == 0)
			continue;
		answer_schema(fcinfo, schema, unwanted, are_all);
		unwanted = NIL;
		are_all = true;
	}
	PG_RETURN_VOID();
}
