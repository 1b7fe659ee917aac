/*
 * rule_lookup.c
 *		What a process's rules say of a name, and of an error.
 *
 * A partition is looked up under its own name and then under each ancestor's.  A wildcard that
 * happens to cover it places it, but does not undo what was said of an ancestor by name: else
 * "TABLE app.*" would send the partitions of an excluded table, or its excluded columns.
 */
#include "postgres.h"

#include "rules/compiled.h"
#include "rules/row_rules.h"
#include "util/text.h"

/* The table's own name for 0, else that ancestor's. */
static QualifiedName
name_at(const SourceTable *table, int level)
{
	return level == 0 ? table->name : *(QualifiedName *) list_nth(table->ancestors, level - 1);
}

static Placement
place_among(const RuleSet *rules, const NameIndex *lines, const SourceTable *table)
{
	const CompiledRules *compiled = rules->compiled;
	Placement nearest = {0};

	for (int level = 0; level <= list_length(table->ancestors) && nearest.by_name == NULL; level++)
	{
		QualifiedName name = name_at(table, level);
		const NameLine *line = name_index_find(compiled->exclusions, table->database, name);

		if (line != NULL)
			return (Placement){line, true, level};
		line = name_index_find(lines, table->database, name);
		if (line != NULL && nearest.line == NULL)
			nearest = (Placement){line, false, level};
		if (line != NULL && pattern_is_exact(&line->source))
			nearest.by_name = line;
	}
	return nearest;
}

Placement
rules_place(const RuleSet *rules, const SourceTable *table)
{
	Placement placement = place_among(rules, rules->compiled->tables, table);

	return placement.line != NULL || !rules->compiled->has_further
			   ? placement
			   : place_among(rules, rules->compiled->histories, table);
}

static void
check_length(const NameLine *line, QualifiedName source, QualifiedName target)
{
	if (strlen(target.schema) < NAMEDATALEN &&
		(target.name == NULL || strlen(target.name) < NAMEDATALEN))
		return;
	ereport(ERROR, (errcode(ERRCODE_NAME_TOO_LONG),
					errmsg("cannot map %s to %s: the name is longer than %d bytes",
						   name_for_display(source), name_for_display(target), NAMEDATALEN - 1),
					errdetail("The rule is: %s", line->text),
					errhint("Give it a shorter name with a MAP of its own.")));
}

static QualifiedName
target_name(const SourceTable *table, Placement placement)
{
	const NamePattern *pattern = &placement.line->target;
	QualifiedName target = table->name;

	if (pattern->schema == NULL)
		return target;
	target.schema = glob_expand(pattern->schema, name_at(table, placement.ancestor).schema);
	if (placement.ancestor == 0 && target.name != NULL)
		target.name = glob_expand(pattern->object, target.name);
	check_length(placement.line, table->name, target);
	return target;
}

static bool
matches_truncate(const RuleSet *rules, const Clause *clause, const char *database,
				 QualifiedName table)
{
	DdlObject object = {.optype = "TRUNCATE", .objtype = "TABLE", .name = table, .base = table};

	return text_is_listed(clause->optypes, "TRUNCATE") &&
		   clause_matches(clause, &(Subject){rules->compiled->database, &object, SCOPE_MAPPED, NULL,
											 database});
}

const Clause *
rules_truncate_exclusion(const RuleSet *rules, const char *database, QualifiedName table)
{
	foreach_ptr (const Clause, exclude, rules->compiled->truncate_excludes)
		if (matches_truncate(rules, exclude, database, table))
			return exclude;
	return NULL;
}

/* A partitioned table is truncated partition by partition, so its ancestors' names count too. */
static void
judge_truncates(const RuleSet *rules, const SourceTable *table, TableRules *result)
{
	if (rules->compiled->truncate_excludes == NIL && rules->compiled->events == NIL)
		return;
	for (int level = 0; level <= list_length(table->ancestors); level++)
	{
		SourceTable upper = {table->database, name_at(table, level),
							 list_copy_tail(table->ancestors, level)};
		Placement placement = rules_place(rules, &upper);

		if (placement.line == NULL || placement.excluded)
			continue;
		result->truncates &= rules_truncate_exclusion(rules, table->database,
													  target_name(&upper, placement)) == NULL;
		foreach_ptr (const Clause, event, rules->compiled->events)
			if (matches_truncate(rules, event, table->database, target_name(&upper, placement)))
				result->truncate_actions |= event->actions;
	}
}

const NameLine *
rules_line_for(const RuleSet *rules, const SourceTable *table)
{
	Placement placement = rules_place(rules, table);

	if (placement.excluded)
		return NULL;
	return placement.by_name != NULL ? placement.by_name : placement.line;
}

TableRules *
rules_for_table(const RuleSet *rules, const SourceTable *table)
{
	Placement placement = rules_place(rules, table);
	TableRules *result;

	if (placement.line == NULL || placement.excluded)
		return NULL;
	result = palloc(sizeof(TableRules));
	*result = (placement.by_name != NULL ? placement.by_name : placement.line)->rows;
	result->target = target_name(table, placement);
	if (rows_keep_history(result))
		*result = (TableRules){result->target, .has_only_history = true};
	judge_truncates(rules, table, result);
	return result;
}

/* A wildcard that only says again where the table goes is the general case of its own line. */
static bool
counts_beside(const RuleSet *rules, const NameLine *line, const SourceTable *table)
{
	Placement first = rules_place(rules, table);
	bool has_copy = first.line != NULL &&
					!rows_keep_history(&(first.by_name ? first.by_name : first.line)->rows);

	if (has_copy && !pattern_is_exact(&line->source) &&
		same_qualified_name(target_name(table, first), target_name(table, (Placement){line})))
		return false;
	if (rows_keep_history(&line->rows))
		return true;
	return line != first.line && line != first.by_name &&
		   (rules->options.allows_duplicate_maps || rows_count_beside(&line->rows));
}

/* Where a line covers a partition and a table above it, the changes go to that table's target. */
List *
rules_further(const RuleSet *rules, const SourceTable *table)
{
	const CompiledRules *compiled = rules->compiled;
	Placement own = rules_place(rules, table);
	List *seen = NIL;
	List *further = NIL;

	for (int level = list_length(table->ancestors);
		 compiled->has_further && !own.excluded && level >= 0; level--)
	{
		SourceTable upper = {table->database, name_at(table, level),
							 list_copy_tail(table->ancestors, level)};

		foreach_ptr (
			NameLine, line,
			list_concat(name_index_find_all(compiled->tables, table->database, upper.name),
						name_index_find_all(compiled->histories, table->database, upper.name)))
		{
			bool is_done =
				list_member_ptr(seen, line) ||
				(!rows_keep_history(&line->rows) && (line == own.line || line == own.by_name));
			TableRules *rows;

			seen = lappend(seen, line);
			if (is_done || !counts_beside(rules, line, &upper))
				continue;
			rows = memcpy(palloc(sizeof(TableRules)), &line->rows, sizeof(TableRules));
			rows->target = target_name(&upper, (Placement){line});
			rows->is_of_ancestor = level > 0;
			rows->shares_target =
				!pattern_is_exact(&line->source) && pattern_is_exact(&line->target);
			judge_truncates(rules, table, rows);
			further = lappend(further, rows);
		}
	}
	return further;
}

bool
rules_cover_sequence(const RuleSet *rules, const SourceTable *sequence)
{
	return name_index_find(rules->compiled->sequences, sequence->database, sequence->name) !=
			   NULL &&
		   !rules_exclude(rules, sequence);
}

bool
rules_exclude(const RuleSet *rules, const SourceTable *table)
{
	return rules_place(rules, table).excluded;
}

const char *
rules_map_schema(const RuleSet *rules, const char *database, const char *schema)
{
	SourceTable whole = {database, {schema, NULL}, NIL};
	Placement placement = rules_place(rules, &whole);

	if (placement.line == NULL)
		return rules_cover_sequence(rules, &whole) ? schema : NULL;
	return placement.excluded ? NULL : target_name(&whole, placement).schema;
}

/* A SQLSTATE that ends in 000 stands for its whole class, as it does in PL/pgSQL. */
static bool
names_sqlstate(const ErrorLine *line, int sqlstate)
{
	for (const int *code = line->sqlstates; *code != 0; code++)
	{
		if (*code == sqlstate || *code == ERRCODE_TO_CATEGORY(sqlstate))
			return true;
	}
	return false;
}

static bool
passes_all(const Filter *filter, List *subjects)
{
	foreach_ptr (const Subject, subject, subjects)
	{
		if (!filter_passes(filter, subject, NULL))
			return false;
	}
	return true;
}

ErrorRule
rules_choose_error(List *lines, int sqlstate, List *subjects)
{
	const ErrorLine *fallback = NULL;

	foreach_ptr (const ErrorLine, line, lines)
	{
		if (names_sqlstate(line, sqlstate) && passes_all(&line->filter, subjects))
			return line->rule;
		if (line->sqlstates[0] == 0 && !line->is_second_default && fallback == NULL &&
			passes_all(&line->filter, subjects))
			fallback = line;
	}
	return fallback != NULL ? fallback->rule : (ErrorRule){.response = RESPONSE_ABEND};
}

ErrorRule
rules_for_row_error(const RuleSet *rules, const TableRules *line, int sqlstate)
{
	ErrorRule own = rules_choose_error(line ? line->errors : NIL, sqlstate, NIL);

	return own.text != NULL ? own : rules_choose_error(rules->compiled->row_errors, sqlstate, NIL);
}

ErrorRule
rules_for_lost_exception(const RuleSet *rules, const TableRules *line)
{
	foreach_ptr (const ErrorLine, error,
				 list_concat_copy(line->errors, rules->compiled->row_errors))
		if (error->is_second_default)
			return error->rule;
	return (ErrorRule){.response = RESPONSE_ABEND};
}
