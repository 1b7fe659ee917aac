/*
 * amend.c
 *		Changing an extract's rules for one table, within a user's statement.
 *
 * A table gets a line that names it exactly, which wins over any wildcard wherever it stands.
 */
#include "postgres.h"

#include "params/reverse.h"
#include "params/write_rows.h"
#include "protect/amend.h"
#include "protect/protection.h"
#include "rules/compiled.h"
#include "store/catalog.h"
#include "store/rule_changes.h"
#include "store/rule_store.h"
#include "util/text.h"

const RuleSet *
amend_rules_of(const char *extract)
{
	foreach_ptr (const RuleSet, rules, rule_store_extracts())
		if (strcmp(rules->process, extract) == 0)
			return rules;
	process_report_missing(extract);
}

List *
amend_guarding_extracts(void)
{
	List *names = NIL;

	foreach_ptr (const RuleSet, extract, rule_store_extracts())
		if (extract->options.protects || extract->options.prunes)
			names = lappend(names, pstrdup(extract->process));
	return names;
}

static void
tell(const char *extract, const char *what, const char *reason, const char *line)
{
	ereport(NOTICE,
			errmsg("ddlgate extract \"%s\" goes on protecting %s: %s", extract, what, reason),
			errdetail("Its rules now have: %s", line));
}

static void
write_line(const RuleSet *rules, const SourceTable *table, const TableRules *rows,
		   const char *reason)
{
	const NameLine *own = name_index_find(rules->compiled->tables, table->database, table->name);
	bool replaces = own != NULL && pattern_is_exact(&own->source);
	NamePattern name = replaces ? own->source : pattern_of_name(table->name);
	char *line = params_table_line(name, rows);

	rule_store_amend(rules->process, replaces ? own->text : NULL,
					 replaces ? line : params_last_table_line(rules, name, rows));
	tell(rules->process, psprintf("table %s", relation_label(table->name)), reason, line);
}

void
amend_restrict(const char *extract, const SourceTable *table, List *parents,
			   const TableRules *wanted, const char *reason)
{
	const RuleSet *rules = amend_rules_of(extract);
	const NameLine *line = rules_line_for(rules, table);
	TableRules rows = line ? line->rows : *wanted;

	if (!rows_are_partial(wanted) || rules_exclude(rules, table) ||
		(line != NULL && !rows_restrict(protection_under(rules, table, parents), wanted)))
		return;
	(void) rows_restrict(&rows, wanted);
	write_line(rules, table, &rows, reason);
}

void
amend_exclude(const char *extract, const SourceTable *table, const char *reason)
{
	const RuleSet *rules = amend_rules_of(extract);
	const char *line = pchomp(params_table_exclusion(table->name));

	if (rules_exclude(rules, table))
		return;
	rule_store_amend(extract, NULL, line);
	tell(extract, psprintf("table %s", relation_label(table->name)), reason, line);
}

void
amend_rename_column(const char *extract, Oid relid, const char *from, const char *to)
{
	const RuleSet *rules = amend_rules_of(extract);
	const SourceTable *table = ddl_source_table(relid);
	const NameLine *line = rules_line_for(rules, table);
	Placement placement = rules_place(rules, table);
	TableRules rows;

	/* A partition goes by the line that names its ancestor, which has the column too. */
	if (line == NULL ||
		(placement.by_name ? !pattern_matches(&line->source, table->database, table->name)
						   : placement.ancestor > 0))
		return;
	rows = line->rows;
	if (!(rows_are_partial(&rows) || rows.tokens != NIL) || !rows_rename(&rows, from, to))
		return;
	write_line(rules, table, &rows, psprintf("column \"%s\" is now \"%s\"", from, to));
	amend_note_former(extract, from);
}

void
amend_copy_wildcards(const char *extract, const char *from, const char *to)
{
	foreach_ptr (const NameLine, line, amend_rules_of(extract)->compiled->lines)
	{
		NamePattern copy = {line->source.database, glob_of_name(to), line->source.object};
		const char *text;

		if (!rows_are_partial(&line->rows) || glob_is_exact(copy.object) ||
			!glob_matches(line->source.schema, from) || glob_matches(line->source.schema, to))
			continue;
		text = params_table_line(copy, &line->rows);
		if (text_is_listed(amend_rules_of(extract)->definitions, text))
			continue;
		rule_store_amend(extract, line->text, psprintf("%s\n%s", line->text, text));
		tell(extract, psprintf("schema \"%s\"", to), psprintf("it was \"%s\"", from), text);
	}
}

void
amend_note_former(const char *extract, const char *name)
{
	if (catalog_is_current())
		catalog_execute("INSERT INTO ddlgate.former_name VALUES ($1, $2) ON CONFLICT DO NOTHING", 2,
						(const char *[]){extract, name});
}

bool
amend_is_former(const char *extract, const char *name)
{
	return catalog_is_current() &&
		   catalog_query("SELECT FROM ddlgate.former_name WHERE extract_name = $1 AND name = $2", 2,
						 (const char *[]){extract, name}) != NIL;
}
