/*
 * term.c
 *		An expression of WHERE, FILTER or COLMAP, as it was written.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "parser/parser.h"
#include "utils/builtins.h"

#include "ddl/clauses.h"
#include "ddl/tokens.h"
#include "rules/term.h"
#include "util/text.h"

typedef struct Renaming
{
	const char *from;
	const char *to;
} Renaming;

Term *
term_create(TermKind kind, const char *text, List *arguments)
{
	Term *term = palloc(sizeof(Term));

	*term = (Term){kind, pstrdup(text), arguments};
	return term;
}

bool
term_is(const Term *term, TermKind kind, const char *text)
{
	return term->kind == kind && strcmp(term->text, text) == 0;
}

bool
term_equals(const Term *one, const Term *other)
{
	check_stack_depth();
	if (!term_is(one, other->kind, other->text) ||
		list_length(one->arguments) != list_length(other->arguments))
		return false;
	foreach_ptr (const Term, argument, one->arguments)
		if (!term_equals(argument, list_nth(other->arguments, foreach_current_index(argument))))
			return false;
	return true;
}

static const char *
sql_of(const Term *call)
{
	return ((const Term *) linitial(call->arguments))->text;
}

/* A rule must not read differently under a connection's own setting. */
static void *
read_conforming(const char *sql, bool as_tokens)
{
	bool conforming = standard_conforming_strings;
	void *volatile result = NULL;

	standard_conforming_strings = true;
	PG_TRY();
	{
		result = as_tokens ? (void *) tokens_scan(sql)
						   : (void *) raw_parser(sql, RAW_PARSE_PLPGSQL_EXPR);
	}
	PG_FINALLY();
	{
		standard_conforming_strings = conforming;
	}
	PG_END_TRY();
	return result;
}

/* Alone it could have an alias or a FROM, and in parentheses it could close them. */
Node *
term_parse_sql(const char *sql)
{
	List *alone = read_conforming(sql, false);
	const SelectStmt *select = (const SelectStmt *) linitial_node(RawStmt, alone)->stmt;

	(void) read_conforming(psprintf("(%s\n)", sql), false);
	if (list_length(select->targetList) != 1)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("expected one expression"));
	return linitial_node(ResTarget, select->targetList)->val;
}

char *
term_spell_sql(const char *sql, ColumnSpeller spell, void *argument)
{
	const SqlTokens *tokens = read_conforming(sql, true);
	List *edits = NIL;

	for (int i = 0; i < tokens->count; i++)
		if (sql[tokens->items[i].start] == '$' &&
			isdigit((unsigned char) sql[tokens->items[i].start + 1]))
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("there are no parameters here"));
	foreach_ptr (const ColumnRef, reference, ddl_column_references(term_parse_sql(sql)))
	{
		const char *text;

		if (list_length(reference->fields) != 1 || !IsA(linitial(reference->fields), String))
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("a column must be named alone, without its table"));
		if ((text = spell(strVal(linitial(reference->fields)), argument)) != NULL)
			edits = edits_add(edits, reference->location,
							  tokens->items[tokens_at(tokens, reference->location)].end, text);
	}
	return edits_apply(sql, edits);
}

static const char *
note_column(const char *column, void *argument)
{
	List **columns = argument;

	if (!text_is_listed(*columns, column))
		*columns = lappend(*columns, pstrdup(column));
	return NULL;
}

static void
note_columns(const Term *term, List **columns)
{
	check_stack_depth();
	if (term->kind == TERM_COLUMN)
		(void) note_column(term->text, columns);
	else if (term_is(term, TERM_CALL, "SQL"))
		(void) term_spell_sql(sql_of(term), note_column, columns);
	foreach_ptr (const Term, argument, term->arguments)
		note_columns(argument, columns);
}

List *
term_columns(const Term *term)
{
	List *columns = NIL;

	note_columns(term, &columns);
	return columns;
}

bool
term_calls(const Term *term, const char *function)
{
	check_stack_depth();
	foreach_ptr (const Term, argument, term->arguments)
		if (term_calls(argument, function))
			return true;
	return term_is(term, TERM_CALL, function);
}

bool
term_reads_images(const Term *term)
{
	return term_calls(term, "BEFORE") || term_calls(term, "AFTER") ||
		   term_calls(term, "BEFOREAFTER");
}

static const char *
spell_renamed(const char *column, void *argument)
{
	const Renaming *renaming = argument;

	return strcmp(column, renaming->from) == 0 ? quote_identifier(renaming->to) : NULL;
}

const Term *
term_renamed(const Term *term, const char *from, const char *to)
{
	List *arguments = NIL;

	check_stack_depth();
	if (term_is(term, TERM_CALL, "SQL"))
		return term_create(
			TERM_CALL, term->text,
			list_make1(term_create(
				TERM_STRING, term_spell_sql(sql_of(term), spell_renamed, &(Renaming){from, to}),
				NIL)));
	foreach_ptr (const Term, argument, term->arguments)
		arguments = lappend(arguments, unconstify(Term *, term_renamed(argument, from, to)));
	return term_create(term->kind, term_is(term, TERM_COLUMN, from) ? to : term->text, arguments);
}
