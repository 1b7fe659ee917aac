/*
 * source_publications.c
 *		How an extract's rows differ from those of some publications, for adopt_subscription.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "params/params.h"
#include "params/write_rows.h"
#include "protect/protection.h"
#include "publish/captured.h"
#include "rules/row_rules.h"
#include "serve/answer.h"
#include "store/catalog.h"

/* A table that is in several publications gets all that any of them sends. */
#define TABLES_QUERY                                                                               \
	"WITH published AS (SELECT coalesce(leaf.relid, named.oid) AS oid, min(attnames) AS columns,"  \
	"  bool_or(pubinsert) AS inserts, bool_or(pubupdate) AS updates,"                              \
	"  bool_or(pubdelete) AS deletes, bool_or(pubtruncate) AS truncates,"                          \
	"  CASE WHEN bool_and(rowfilter IS NOT NULL) THEN string_agg(DISTINCT rowfilter, ' OR ') END"  \
	"  AS filter FROM pg_publication_tables JOIN pg_publication USING (pubname)"                   \
	" JOIN pg_namespace n ON nspname = schemaname"                                                 \
	" JOIN pg_class named ON relname = tablename AND relnamespace = n.oid"                         \
	" LEFT JOIN pg_partition_tree(named.oid) leaf ON isleaf"                                       \
	" WHERE pubname = ANY ($1::text[]) GROUP BY 1)"                                                \
	"SELECT oid, oid::regclass AS name, inserts, updates, deletes, truncates, filter, attname,"    \
	" attname = ANY (columns) AS is_sent FROM pg_class LEFT JOIN published USING (oid)"            \
	" LEFT JOIN pg_attribute ON attrelid = oid AND attnum > 0 AND NOT attisdropped"                \
	"  AND attgenerated = ''"                                                                      \
	" WHERE relkind = 'r' AND oid >= 16384 AND relnamespace <> 'ddlgate'::regnamespace ORDER BY 1"

/* Without the blanks, parentheses and casts that the server adds, and in one case. */
static const char *
bare_condition(const char *text)
{
	StringInfo bare = makeStringInfo();
	bool is_quoted = false;

	for (; *text != '\0'; text++)
	{
		is_quoted ^= *text == '\'';
		if (!is_quoted && strncmp(text, "::", 2) == 0)
			text += strspn(text + 2, "abcdefghijklmnopqrstuvwxyz") + 1;
		else if (is_quoted || strchr(" ()", *text) == NULL)
			appendStringInfoChar(
				bare, (char) (is_quoted ? *text : pg_ascii_tolower((unsigned char) *text)));
	}
	return bare->data;
}

/* Parentheses could matter where AND and OR are mixed, or in arithmetic. */
static bool
is_same_filter(const TableRules *rules, const char *published)
{
	const RowFilter *filter = list_length(rules->filters) == 1 ? linitial(rules->filters) : NULL;

	if (filter == NULL || published == NULL)
		return rules->filters == NIL && published == NULL;
	if (filter->skips_inserts || filter->skips_updates || filter->skips_deletes)
		return false;
	if (term_is(filter->term, TERM_CALL, "SQL"))
		return strcmp(((const Term *) linitial(filter->term->arguments))->text, published) == 0;
	return !(strstr(published, " AND ") && strstr(published, " OR ")) &&
		   strpbrk(published, "+*/") == NULL &&
		   strcmp(bare_condition(params_term(filter->term)), bare_condition(published)) == 0;
}

/* Ends the sentence "table t ...", or is NULL. */
static const char *
difference(const TableRules *rules, const QueryRow *row)
{
	const char *column = column_text(row, "attname");
	const char *filter = column_text(row, "filter");

	if ((rules == NULL) != (column_text(row, "inserts") == NULL))
		return rules == NULL ? "is published, but not captured" : "is captured, but not published";
	if (rules == NULL)
		return NULL;
	if (rules->inserts != column_is_true(row, "inserts") ||
		rules->updates != column_is_true(row, "updates") ||
		rules->deletes != column_is_true(row, "deletes") ||
		rules->truncates != column_is_true(row, "truncates") || !rules->applops)
		return "has other kinds of change published than captured";
	if (!is_same_filter(rules, filter))
		return filter ? psprintf("needs the publication's filter, as in FILTER (@SQL (%s))",
								 params_string(filter))
					  : "has a filter in the extract alone";
	if (column != NULL && (rows_map_for(rules, column) != NULL ||
						   rows_hide(rules, column) == column_is_true(row, "is_sent")))
		return psprintf("has other values of column \"%s\" published than captured", column);
	return NULL;
}

PG_FUNCTION_INFO_V1(ddlgate_source_unlike_publications);
Datum
ddlgate_source_unlike_publications(PG_FUNCTION_ARGS)
{
	const RuleSet *extract = answer_begin(fcinfo);
	const char *publications = text_to_cstring(PG_GETARG_TEXT_PP(1));
	const TableRules *rules = NULL;
	Oid table = InvalidOid;
	bool is_told = false;

	foreach_ptr (const QueryRow, row, catalog_query(TABLES_QUERY, 1, &publications))
	{
		const char *found;

		if (column_oid(row, "oid") != table)
		{
			table = column_oid(row, "oid");
			rules = table_can_be_captured(table) ? protection_of(extract, table) : NULL;
			is_told = false;
		}
		if (!is_told && (found = difference(rules, row)) != NULL)
		{
			StringInfo message = makeStringInfo();

			wire_put_string(message, psprintf("table %s %s", column_text(row, "name"), found));
			answer_add(fcinfo, message);
			is_told = true;
		}
	}
	PG_RETURN_VOID();
}
