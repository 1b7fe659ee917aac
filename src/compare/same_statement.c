/*
 * same_statement.c
 *		Whether two printed definitions mean the same.
 *
 * They are compared as parse trees, so quotes and parentheses do not count.  Three more things
 * change in print though not in meaning, and are edited away first.  Version 16 leaves out the
 * table before a column where there is only one.  And after a dump and restore, a cast of an array
 * has moved to its elements, and a NULL may have a cast.
 */
#include "postgres.h"

#include "nodes/parsenodes.h"

#include "compare/same_statement.h"
#include "ddl/clauses.h"
#include "ddl/tokens.h"
#include "util/qualified_name.h"

static bool
is_word(const SqlTokens *tokens, int at)
{
	return at < tokens->count &&
		   (tokens->items[at].kind == SQL_IDENTIFIER || tokens->items[at].kind == SQL_KEYWORD);
}

/* The index after a type's name, as format_type() prints one. */
static int
end_of_type(const SqlTokens *tokens, int at)
{
	static const char *const more[] = {"varying", "precision", "with", "without",
									   "time",	  "zone",	   "[",	   "]"};

	for (at++;;)
	{
		int before = at;

		if (tokens_match(tokens, at, "."))
			at += 2;
		if (tokens_match(tokens, at, "(") && tokens_partner(tokens, at) > at)
			at = tokens_partner(tokens, at) + 1;
		for (size_t i = 0; i < lengthof(more); i++)
			at += tokens_match(tokens, at, more[i]);
		if (at == before)
			return Min(at, tokens->count);
	}
}

static List *
remove_tokens(List *edits, const SqlTokens *tokens, int first, int end)
{
	return edits_add(edits, tokens->items[first].start, tokens->items[end - 1].end, "");
}

/* (ARRAY[a, b])::t[] becomes (ARRAY[(a)::t, (b)::t]). */
static List *
move_array_cast(List *edits, const SqlTokens *tokens, int open)
{
	int close = tokens_partner(tokens, open);
	int end =
		close > 0 && tokens_match(tokens, close + 1, "::") ? end_of_type(tokens, close + 2) : 0;
	const char *type;
	int depth = 0;

	if (end == 0 || !tokens_match(tokens, end - 1, "]") || !tokens_match(tokens, close - 1, "]") ||
		close == open + 4)
		return edits;
	type = pnstrdup(tokens->text + tokens->items[close + 2].start,
					tokens->items[end - 3].end - tokens->items[close + 2].start);
	for (int at = open + 2; at < close; at++)
	{
		const SqlToken *token = &tokens->items[at];

		depth += tokens_match(tokens, at, "(") || tokens_match(tokens, at, "[");
		if (at == open + 2)
			edits = edits_add(edits, token->start, token->end, "[(");
		else if (depth == 1 && tokens_match(tokens, at, ","))
			edits = edits_add(edits, token->start, token->end, psprintf(")::%s, (", type));
		else if (at == close - 1)
			edits = edits_add(edits, token->start, token->end, psprintf(")::%s]", type));
		depth -= tokens_match(tokens, at, ")") || tokens_match(tokens, at, "]");
	}
	return remove_tokens(edits, tokens, close + 1, end);
}

static const char *
with_array_casts_moved(const char *text)
{
	const SqlTokens *tokens = tokens_scan(text);
	List *edits = NIL;

	for (int at = 0; at < tokens->count; at++)
		if (tokens_match(tokens, at, "(") && tokens_match(tokens, at + 1, "array") &&
			tokens_match(tokens, at + 2, "["))
			edits = move_array_cast(edits, tokens, at);
	return edits_apply(text, edits);
}

static const char *
without_casts_of_null(const char *text)
{
	const SqlTokens *tokens = tokens_scan(text);
	List *edits = NIL;

	for (int at = 1; at < tokens->count; at++)
	{
		if (!tokens_match(tokens, at, "null") || tokens_match(tokens, at - 1, "is") ||
			tokens_match(tokens, at - 1, "not"))
			continue;
		while (tokens_match(tokens, at + 1, "::") || tokens_match(tokens, at + 1, ")"))
		{
			int end = tokens_match(tokens, at + 1, ")") ? at + 2 : end_of_type(tokens, at + 2);

			if (end > at + 2)
				edits = remove_tokens(edits, tokens, at + 1, end);
			else if (!tokens_match(tokens, at - 1, "(") || is_word(tokens, at - 2))
				break;
			at = end - 1;
		}
	}
	return edits_apply(text, edits);
}

static int
past_parentheses(const SqlTokens *tokens, int at)
{
	while (tokens_match(tokens, at, "(") || tokens_match(tokens, at, ")"))
		at++;
	return at;
}

/* Whether one text has "x.name" where the other has "name" alone. */
static bool
qualifies(const SqlTokens *tokens, int at, const SqlTokens *other, int other_at)
{
	return is_word(tokens, at) && tokens_match(tokens, at + 1, ".") && is_word(tokens, at + 2) &&
		   !tokens_match(other, other_at + 1, ".") &&
		   same_name(tokens->items[at + 2].value, other->items[other_at].value);
}

static void
drop_lone_qualifiers(const char *texts[2])
{
	const SqlTokens *tokens[] = {tokens_scan(texts[0]), tokens_scan(texts[1])};
	List *edits[] = {NIL, NIL};

	for (int at[] = {0, 0};; at[0]++, at[1]++)
	{
		for (int side = 0; side < 2; side++)
			at[side] = past_parentheses(tokens[side], at[side]);
		if (at[0] >= tokens[0]->count || at[1] >= tokens[1]->count)
			break;
		for (int side = 0; side < 2; side++)
			if (qualifies(tokens[side], at[side], tokens[1 - side], at[1 - side]))
			{
				edits[side] = remove_tokens(edits[side], tokens[side], at[side], at[side] + 2);
				at[side] += 2;
			}
	}
	for (int side = 0; side < 2; side++)
		texts[side] = edits_apply(texts[side], edits[side]);
}

static void
forget_name(Node *tree)
{
	const AlterTableCmd *add = ddl_subcommand(tree, AT_AddConstraint);

	if (add != NULL)
		castNode(Constraint, add->def)->conname = NULL;
	else if (IsA(tree, IndexStmt))
		((IndexStmt *) tree)->idxname = NULL;
	else if (IsA(tree, CreateTrigStmt))
		((CreateTrigStmt *) tree)->trigname = NULL;
	else if (IsA(tree, AlterDomainStmt) && IsA(((AlterDomainStmt *) tree)->def, Constraint))
		((Constraint *) ((AlterDomainStmt *) tree)->def)->conname = NULL;
}

bool
same_statement(const char *one, const char *other, bool any_name)
{
	const char *texts[] = {one, other};
	Node *trees[2];

	if (strcmp(one, other) == 0)
		return true;
	for (int side = 0; side < 2; side++)
		texts[side] = without_casts_of_null(with_array_casts_moved(texts[side]));
	drop_lone_qualifiers(texts);
	for (int side = 0; side < 2; side++)
	{
		if ((trees[side] = ddl_try_parse(texts[side])) == NULL)
			return false;
		if (any_name)
			forget_name(trees[side]);
	}
	return equal(trees[0], trees[1]);
}
