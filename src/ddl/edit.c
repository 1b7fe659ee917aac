/*
 * edit.c
 *		Narrowing a statement to some of its objects.
 *
 * The objects stand in one list, which is cut at its commas.  The result is described afresh, and
 * must have just the objects that were asked for.
 */
#include "postgres.h"

#include "ddl/edit.h"
#include "ddl/tokens.h"

/* The index of the next keyword or symbol of that value outside parentheses, or the count. */
static int
find_outer(const SqlTokens *tokens, int index, const char *value)
{
	for (; index < tokens->count && !tokens_match(tokens, index, value); index++)
		if (tokens_match(tokens, index, "("))
			index = tokens_partner(tokens, index);
	return index;
}

/* An item of a list is [ONLY] name [(arguments)] [*], or ONLY (name). */
static int
item_start(const SqlTokens *tokens, int last)
{
	int index = last - (tokens_match(tokens, last, "*") ? 1 : 0);

	if (tokens_match(tokens, index, ")"))
		index = tokens_partner(tokens, index) - 1;
	while (tokens_match(tokens, index - 1, "."))
		index -= 2;
	return tokens_match(tokens, index - 1, "only") ? index - 1 : index;
}

static int
item_end(const SqlTokens *tokens, int first)
{
	int index = first + (tokens_match(tokens, first, "only") ? 1 : 0);

	while (tokens_match(tokens, index + 1, "."))
		index += 2;
	if (tokens_match(tokens, index, "("))
		index = tokens_partner(tokens, index);
	else if (tokens_match(tokens, index + 1, "("))
		index = tokens_partner(tokens, index + 1);
	return tokens_match(tokens, index + 1, "*") ? index + 1 : index;
}

/* Other lists may come before that of the objects: privileges, or the roles that they are for. */
static int
search_start(const SqlTokens *tokens, const Node *tree)
{
	if (IsA(tree, GrantStmt))
		return find_outer(tokens, 0, "on");
	return IsA(tree, AlterDefaultPrivilegesStmt) ? find_outer(tokens, 0, "in") : 0;
}

/* Removes each object with the comma before it, or after it if no earlier object is kept. */
static char *
without_objects(const DdlStatement *statement, const Bitmapset *kept)
{
	const SqlTokens *tokens = tokens_scan(statement->text);
	int count = list_length(statement->objects);
	int comma = find_outer(tokens, search_start(tokens, statement->tree), ",");
	int first = item_start(tokens, comma - 1);
	bool leading = true;
	List *edits = NIL;

	for (int i = 0; i < count && first < tokens->count; i++)
	{
		int last = i < count - 1 ? find_outer(tokens, first, ",") - 1 : item_end(tokens, first);

		if (bms_is_member(i, kept))
			leading = false;
		else if (leading && last + 2 < tokens->count)
			edits = edits_add(edits, tokens->items[first].start, tokens->items[last + 2].start, "");
		else
			edits = edits_add(edits, tokens->items[first - 1].start, tokens->items[last].end,
							  i == count - 1 && tokens_match(tokens, last, ")") ? " " : "");
		first = last + 2;
	}
	return edits_apply(statement->text, edits);
}

static bool
has_just(const DdlStatement *narrowed, const DdlStatement *statement, const Bitmapset *kept)
{
	int position = -1;

	if (list_length(narrowed->objects) != bms_num_members(kept))
		return false;
	foreach_ptr (const DdlObject, object, narrowed->objects)
	{
		const DdlObject *wanted;

		position = bms_next_member(kept, position);
		wanted = list_nth(statement->objects, position);
		if (!same_qualified_name(object->name, wanted->name))
			return false;
	}
	return true;
}

DdlStatement *
ddl_narrow(const DdlStatement *statement, List *kept)
{
	Bitmapset *positions = NULL;
	DdlStatement *narrowed;

	Assert(kept != NIL);
	foreach_ptr (const DdlObject, object, kept)
		positions = bms_add_member(positions, object->position);
	if (bms_num_members(positions) == list_length(statement->objects))
		return unconstify(DdlStatement *, statement);

	narrowed = ddl_describe_from(without_objects(statement, positions), statement->names);
	if (!has_just(narrowed, statement, positions))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("could not narrow the statement to the objects that the rules include"),
				errdetail("The statement is: %s", statement->text),
				errhint("Name each object in a statement of its own."));
	return narrowed;
}
