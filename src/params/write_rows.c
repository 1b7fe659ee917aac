/*
 * write_rows.c
 *		The options of a line, and whole TABLE lines, as text that reads back the same.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "params/reader.h"
#include "params/write_rows.h"
#include "util/text.h"

static const char *
term_column_text(const char *name)
{
	static const char *const keywords[] = {"and",		 "or",	 "on",	 "ignore",
										   "raiseerror", "true", "false"};

	for (size_t i = 0; i < lengthof(keywords); i++)
		if (strcmp(name, keywords[i]) == 0)
			return quote_with(name, '"');
	return identifier_text(name);
}

/* An operator that binds less tightly than the level is put in parentheses. */
static void
write_term(StringInfo out, const Term *term, int level)
{
	int own = term->kind == TERM_OPERATOR ? operator_level(term->text) : level;

	check_stack_depth();
	appendStringInfoString(out, own < level ? "(" : "");
	if (term->kind == TERM_OPERATOR)
	{
		write_term(out, linitial(term->arguments), own);
		appendStringInfo(out, " %s ", term->text);
		write_term(out, lsecond(term->arguments), own + 1);
	}
	else if (term->kind == TERM_CALL)
	{
		appendStringInfo(out, "@%s (", term->text);
		foreach_ptr (const Term, argument, term->arguments)
		{
			appendStringInfoString(out, foreach_current_index(argument) > 0 ? ", " : "");
			write_term(out, argument, 0);
		}
		appendStringInfoChar(out, ')');
	}
	else
		appendStringInfoString(out, term->kind == TERM_COLUMN	? term_column_text(term->text)
									: term->kind == TERM_STRING ? params_string(term->text)
																: term->text);
	appendStringInfoString(out, own < level ? ")" : "");
}

const char *
params_term(const Term *term)
{
	StringInfo out = makeStringInfo();

	write_term(out, term, 0);
	return out->data;
}

const char *
columns_text(const char *option, List *columns)
{
	StringInfo out = makeStringInfo();

	foreach_ptr (const char, name, columns)
		appendStringInfo(out, "%s%s", out->len ? ", " : "", identifier_text(name));
	return psprintf(", %s (%s)", option, out->data);
}

static const char *
assignments_text(const char *first, List *maps, const char *(*quote)(const char *name))
{
	StringInfo out = makeStringInfo();

	appendStringInfoString(out, first);
	foreach_ptr (const ColumnMap, map, maps)
	{
		appendStringInfo(out, "%s%s = ", out->len ? ", " : "", quote(map->target));
		write_term(out, map->term, 0);
	}
	return out->data;
}

const char *
colmap_text(const TableRules *rows)
{
	return psprintf(", COLMAP (%s)", assignments_text(rows->only_mapped ? "" : "USEDEFAULTS",
													  rows->colmap, identifier_text));
}

const char *
tokens_text(const TableRules *rows)
{
	return psprintf(", TOKENS (%s)", assignments_text("", rows->tokens, params_string));
}

const char *
filter_text(const RowFilter *filter)
{
	StringInfo out = makeStringInfo();

	appendStringInfo(out, ", %s (%s%s%s", filter->is_where ? "WHERE" : "FILTER",
					 filter->skips_inserts ? "IGNORE INSERT, " : "",
					 filter->skips_updates ? "IGNORE UPDATE, " : "",
					 filter->skips_deletes ? "IGNORE DELETE, " : "");
	if (filter->raises != 0)
		appendStringInfo(out, "RAISEERROR %s, ", filter->raised);
	write_term(out, filter->term, 0);
	appendStringInfoChar(out, ')');
	return out->data;
}

static List *
names_apart(List *names, List *others)
{
	List *apart = NIL;

	foreach_ptr (char, name, names)
		if (!text_is_listed(others, name))
			apart = lappend(apart, name);
	return apart;
}

char *
params_table_line(NamePattern tables, const TableRules *rows)
{
	StringInfo out = makeStringInfo();
	bool sends_nothing = rows->only_mapped && rows->colmap == NIL;

	appendStringInfo(out, "TABLE %s", pattern_text(&tables));
	if (rows->keycols != NIL &&
		list_length(names_apart(rows->keycols, rows->colsexcept)) == list_length(rows->keycols))
		appendStringInfoString(out, columns_text("KEYCOLS", rows->keycols));
	if (rows->has_cols || sends_nothing)
		appendStringInfoString(
			out,
			columns_text("COLS", sends_nothing ? NIL : names_apart(rows->cols, rows->colsexcept)));
	else if (rows->colsexcept != NIL)
		appendStringInfoString(out, columns_text("COLSEXCEPT", rows->colsexcept));
	foreach_ptr (const RowFilter, filter, rows->filters)
		appendStringInfoString(out, filter_text(filter));
	if (rows->colmap != NIL)
		appendStringInfoString(out, colmap_text(rows));
	if (rows->tokens != NIL)
		appendStringInfoString(out, tokens_text(rows));
	if (rows->actions != 0)
		appendStringInfo(out, ", %s", actions_text(rows->actions));
	appendStringInfoString(out,
						   rows->befores ? ", GETBEFORECOLS (ON UPDATE ALL, ON DELETE ALL)" : "");
	appendStringInfoString(out, rows->autocdr ? ", AUTOCDR;" : ";");
	return out->data;
}

static const char *
switches_text(const TableRules *from, const TableRules *to)
{
	const struct
	{
		const char *name;
		bool from;
		bool to;
	} switches[] = {{"INSERTS", from->inserts, to->inserts},
					{"UPDATES", from->updates, to->updates},
					{"DELETES", from->deletes, to->deletes},
					{"TRUNCATES", from->truncates, to->truncates},
					{"APPLOPS", from->applops, to->applops},
					{"REPLICATES", from->replicates, to->replicates},
					{"UPDATEBEFORES", from->befores, to->befores}};
	StringInfo out = makeStringInfo();

	for (size_t i = 0; i < lengthof(switches); i++)
		if (switches[i].from != switches[i].to)
			appendStringInfo(out, "%s%s\n", switches[i].to ? "GET" : "IGNORE", switches[i].name);
	if (from->autocdr != to->autocdr)
		appendStringInfoString(out, to->autocdr ? "AUTOCDR\n" : "NOAUTOCDR\n");
	return out->data;
}

char *
params_last_table_line(const RuleSet *rules, NamePattern tables, const TableRules *rows)
{
	const CompiledRules *compiled = rules->compiled;

	if (compiled->next_database != NULL)
		tables.database = "*";
	return pchomp(psprintf("%s%s\n%s", switches_text(&compiled->next_rows, rows),
						   params_table_line(tables, rows),
						   switches_text(rows, &compiled->next_rows)));
}
