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

/* The table's own name for 0, else that ancestor's. */
static QualifiedName
name_at(const SourceTable *table, int level)
{
	return level == 0 ? table->name : *(QualifiedName *) list_nth(table->ancestors, level - 1);
}

Placement
rules_place(const RuleSet *rules, const SourceTable *table)
{
	const CompiledRules *compiled = rules->compiled;
	Placement nearest = {0};

	for (int level = 0; level <= list_length(table->ancestors) && nearest.by_name == NULL; level++)
	{
		QualifiedName name = name_at(table, level);
		const NameLine *line = name_index_find(compiled->exclusions, table->database, name);

		if (line != NULL)
			return (Placement){line, true, level};
		line = name_index_find(compiled->tables, table->database, name);
		if (line != NULL && nearest.line == NULL)
			nearest = (Placement){line, false, level};
		if (line != NULL && pattern_is_exact(&line->source))
			nearest.by_name = line;
	}
	return nearest;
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

const Clause *
rules_truncate_exclusion(const RuleSet *rules, QualifiedName table)
{
	DdlObject object = {.optype = "TRUNCATE", .objtype = "TABLE", .name = table, .base = table};
	Subject subject = {rules->compiled->database, &object, SCOPE_MAPPED, NULL};

	foreach_ptr (const Clause, exclude, rules->compiled->truncate_excludes)
	{
		if (clause_matches(exclude, &subject))
			return exclude;
	}
	return NULL;
}

/* A partitioned table is truncated partition by partition, so its ancestors' names count too. */
static bool
truncates_are_excluded(const RuleSet *rules, const SourceTable *table)
{
	if (rules->compiled->truncate_excludes == NIL)
		return false;
	for (int level = 0; level <= list_length(table->ancestors); level++)
	{
		SourceTable upper = {table->database, name_at(table, level),
							 list_copy_tail(table->ancestors, level)};
		Placement placement = rules_place(rules, &upper);

		if (placement.line != NULL && !placement.excluded &&
			rules_truncate_exclusion(rules, target_name(&upper, placement)) != NULL)
			return true;
	}
	return false;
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
	result->truncates = result->truncates && !truncates_are_excluded(rules, table);
	return result;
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
		if (line->sqlstates[0] == 0 && fallback == NULL && passes_all(&line->filter, subjects))
			fallback = line;
	}
	return fallback != NULL ? fallback->rule : (ErrorRule){.response = RESPONSE_ABEND};
}

ErrorRule
rules_for_row_error(const RuleSet *rules, int sqlstate)
{
	return rules_choose_error(rules->compiled->row_errors, sqlstate, NIL);
}
