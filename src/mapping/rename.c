/*
 * rename.c
 *		Putting other names in a statement's text, and proving that nothing else changed.
 *
 * Many parse nodes do not say where they stood.  Such a name is sought among the scanner's tokens;
 * if several spell it, each is replaced by a marker in turn, and the parser shows which slot took
 * it.  The edited text must then have the new names in the same slots, and with those names blanked
 * out, the same tree.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "mapping/rename.h"
#include "ddl/tokens.h"

#define NAME_MARKER "ddlgate_marker"
#define OPERATOR_MARKER "~#~#"
#define NOT_FOUND (-1)

typedef struct Locator
{
	const DdlStatement *statement;
	const SqlTokens *tokens;
	Bitmapset *probed; /* tokens */
	int *found;		   /* the first token of each slot, once a probe has shown it; else 0 */
	int *by_value; /* the tokens' indexes, sorted by value and then by position; made on demand */
} Locator;

const char *
name_as_sql(NameKind kind, QualifiedName name)
{
	const char *last = kind == NAME_OPERATOR ? name.name : quote_identifier(name.name);

	return name.schema ? psprintf("%s.%s", quote_identifier(name.schema), last) : last;
}

static bool
is_constant(const NameSlot *slot)
{
	return slot->kind == NAME_LITERAL || slot->kind == NAME_PATH_SCHEMA;
}

static const char *
first_part(const NameSlot *slot)
{
	if (slot->database)
		return slot->database;
	return slot->schema ? slot->schema : slot->name;
}

static int
token_count(const NameSlot *slot)
{
	return 1 + (slot->schema ? 2 : 0) + (slot->database ? 2 : 0);
}

static bool
spells(const SqlTokens *tokens, int first, const NameSlot *slot)
{
	const char *parts[] = {slot->name, slot->schema, slot->database};
	int last = first + token_count(slot) - 1;

	if (first < 0 || last >= tokens->count || tokens_match(tokens, first - 1, ".") ||
		(slot->trailing == 0 && tokens_match(tokens, last + 1, ".")))
		return false;
	for (int i = last; i >= first; i -= 2)
		if (strcmp(tokens->items[i].value, parts[(last - i) / 2]) != 0 ||
			(tokens->items[i].kind == SQL_STRING && !is_constant(slot)) ||
			(i > first && !tokens_match(tokens, i - 1, ".")))
			return false;
	return true;
}

static void
probe(Locator *locator, int index)
{
	const DdlStatement *statement = locator->statement;
	const SqlToken *token = &locator->tokens->items[index];
	const char *marker = token->kind == SQL_SYMBOL ? OPERATOR_MARKER : NAME_MARKER;
	List *edit = edits_add(NIL, token->start, token->end, psprintf(" %s ", marker));
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate probe", ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(scratch);
	Node *tree = ddl_try_parse(edits_apply(statement->text, edit));
	List *slots = NIL;

	if (tree && nodeTag(tree) == nodeTag(statement->tree))
		slots = outline_of(tree, statement->names->user)->slots;
	if (list_length(slots) == list_length(statement->outline->slots))
		for (int i = 0; i < list_length(slots); i++)
			if (strcmp(first_part(list_nth(slots, i)), marker) == 0)
				locator->found[i] = index;
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(scratch);
	locator->probed = bms_add_member(locator->probed, index);
}

static int
compare_tokens(const void *a, const void *b, void *items)
{
	int first = *(const int *) a;
	int second = *(const int *) b;
	int order = strcmp(((SqlToken *) items)[first].value, ((SqlToken *) items)[second].value);

	return order != 0 ? order : first - second;
}

/* Where the slot's name is spelled.  A DROP may list thousands of names without a location. */
static List *
spellings(Locator *locator, const NameSlot *slot)
{
	const SqlTokens *tokens = locator->tokens;
	List *firsts = NIL;
	int low = 0;

	if (locator->by_value == NULL)
	{
		locator->by_value = palloc(tokens->count * sizeof(int));
		for (int i = 0; i < tokens->count; i++)
			locator->by_value[i] = i;
		qsort_arg(locator->by_value, tokens->count, sizeof(int), compare_tokens, tokens->items);
	}
	for (int high = tokens->count; low < high;)
	{
		int middle = (low + high) / 2;

		if (strcmp(tokens->items[locator->by_value[middle]].value, slot->name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < tokens->count &&
		   strcmp(tokens->items[locator->by_value[low]].value, slot->name) == 0;
		 low++)
	{
		int first = locator->by_value[low] - token_count(slot) + 1;

		if (first > 0 && spells(tokens, first, slot))
			firsts = lappend_int(firsts, first);
	}
	return firsts;
}

static int
search(Locator *locator, const NameSlot *slot)
{
	List *candidates = spellings(locator, slot);

	if (list_length(candidates) == 1)
		return linitial_int(candidates);
	foreach_int (candidate, candidates)
	{
		CHECK_FOR_INTERRUPTS();
		if (!locator->found[slot->number] && !bms_is_member(candidate, locator->probed))
			probe(locator, candidate);
	}
	return locator->found[slot->number] ? locator->found[slot->number] : NOT_FOUND;
}

/* The index of the slot's first token. */
static int
locate(Locator *locator, const NameSlot *slot)
{
	const SqlTokens *tokens = locator->tokens;
	int index = tokens_at(tokens, slot->location);

	if (slot->kind == NAME_COLLATION && tokens_match(tokens, index, "collate"))
		index++;
	else if (slot->kind == NAME_OPERATOR && tokens_match(tokens, index, "operator"))
		index += 2;
	return spells(tokens, index, slot) ? index : search(locator, slot);
}

/* Whether what is put after a token would run into the next one. */
static bool
touches_word(const SqlTokens *tokens, int index)
{
	return index + 1 < tokens->count &&
		   tokens->items[index + 1].start == tokens->items[index].end &&
		   tokens->items[index + 1].kind != SQL_SYMBOL;
}

static List *
replace(List *edits, const SqlTokens *tokens, int first, int last, const char *sql)
{
	int start = tokens->items[first].start;
	bool after_word = first > 0 && tokens->items[first - 1].end == start &&
					  tokens->items[first - 1].kind != SQL_SYMBOL;

	return edits_add(
		edits, start, tokens->items[last].end,
		psprintf("%s%s%s", after_word ? " " : "", sql, touches_word(tokens, last) ? " " : ""));
}

/* The last token of an item in FROM: "t", "t *", "ONLY (t)", "f() WITH ORDINALITY". */
static int
end_of_from_item(const SqlTokens *tokens, int first, const NameSlot *slot)
{
	int last = first + token_count(slot) - 1;

	if (slot->kind == NAME_FUNCTION)
	{
		last = tokens_partner(tokens, tokens_match(tokens, first - 2, "from") &&
											  tokens_match(tokens, first - 3, "rows")
										  ? first - 1
										  : last + 1);
		return tokens_match(tokens, last + 2, "ordinality") ? last + 2 : last;
	}
	if (tokens_match(tokens, first - 1, "table"))
		return NOT_FOUND;
	if (tokens_match(tokens, last + 1, "*") ||
		(tokens_match(tokens, first - 1, "(") && tokens_match(tokens, first - 2, "only")))
		last++;
	return last;
}

static bool
ends_column(const SqlTokens *tokens, int index)
{
	static const char *const followers[] = {",",		 ")",	  ";",		"except", "fetch",
											"for",		 "from",  "group",	"having", "intersect",
											"into",		 "limit", "offset", "on",	  "order",
											"returning", "union", "where",	"window", "with"};

	if (tokens_match(tokens, index - 1, "within") ||
		(tokens_match(tokens, index, "with") && tokens_match(tokens, index + 1, "time")))
		return false;
	for (size_t i = 0; i < lengthof(followers); i++)
		if (tokens_match(tokens, index, followers[i]))
			return true;
	return index >= tokens->count;
}

static int
end_of_column(const SqlTokens *tokens, const ResTarget *column)
{
	int index = tokens_at(tokens, column->location);

	for (; !ends_column(tokens, index); index++)
		if (tokens_match(tokens, index, "("))
			index = tokens_partner(tokens, index);
	return index - 1;
}

static List *
add_alias(List *edits, const SqlTokens *tokens, int first, const NameSlot *slot)
{
	int last = slot->names_column ? end_of_column(tokens, slot->column)
								  : end_of_from_item(tokens, first, slot);

	if (last == NOT_FOUND)
		return edits;
	return edits_add(
		edits, tokens->items[last].end, tokens->items[last].end,
		psprintf(" AS %s%s", quote_identifier(slot->name), touches_word(tokens, last) ? " " : ""));
}

/* Adds the edits for one renaming.  False if its name cannot be found. */
static bool
add_edits(Locator *locator, const Renaming *renaming, List **edits)
{
	const NameSlot *slot = renaming->slot;
	const SqlTokens *tokens = locator->tokens;
	const char *sql = name_as_sql(slot->kind, renaming->to);
	int first;

	if (slot->echo)
		return true;
	if (slot->word && !*slot->word)
	{
		/* CREATE SCHEMA AUTHORIZATION, which named the schema after its owner */
		*edits =
			edits_add(*edits, tokens->items[1].end, tokens->items[1].end, psprintf(" %s", sql));
		return true;
	}
	first = locate(locator, slot);
	if (first == NOT_FOUND)
		return false;
	if (tokens->items[first].kind == SQL_STRING)
		sql = quote_literal_cstr(renaming->to.name);
	*edits = replace(*edits, tokens, first, first + token_count(slot) - 1, sql);
	if (renaming->keeps_alias)
		*edits = add_alias(*edits, tokens, first, slot);
	return true;
}

static void
blank(const NameSlot *slot, bool with_alias)
{
	if (with_alias && slot->alias)
		*slot->alias = NULL;
	else if (with_alias && slot->column)
		slot->column->name = NULL;

	if (slot->range)
		slot->range->catalogname = slot->range->schemaname = slot->range->relname = NULL;
	else if (slot->word)
		*slot->word = NULL;
	else if (slot->names)
	{
		/* The list never becomes empty, so it is changed in place. */
		List *names = slot->names;

		while (list_length(names) > slot->leading + 1 + slot->trailing)
			names = list_delete_nth_cell(names, slot->leading);
		lfirst(list_nth_cell(names, slot->leading)) = makeString("");
	}
}

/* The number of the table that a qualifier means, unless an alias has come between them. */
static int
qualified_table(const NameSlot *slot, const Renaming *const *by_slot)
{
	const Renaming *of_owner = slot->owner ? by_slot[slot->owner->number] : NULL;

	if (slot->kind != NAME_QUALIFIER || slot->whole_row || !slot->owner ||
		(of_owner && of_owner->keeps_alias))
		return NOT_FOUND;
	return slot->owner->number;
}

static bool
slot_is_as_wanted(const NameSlot *before, const NameSlot *after, const Renaming *const *by_slot)
{
	const Renaming *renaming = by_slot[before->number];
	QualifiedName wanted = renaming ? renaming->to : (QualifiedName){before->schema, before->name};

	return before->kind == after->kind && same_name(after->schema, wanted.schema) &&
		   same_name(after->name, wanted.name) &&
		   qualified_table(before, by_slot) == qualified_table(after, by_slot);
}

static bool
verify(const DdlStatement *statement, const char *text, List *renamings, const Renaming **blamed)
{
	Node *trees[] = {ddl_parse(statement->text), ddl_try_parse(text)};
	List *before = outline_of(trees[0], statement->names->user)->slots;
	List *after = trees[1] ? outline_of(trees[1], statement->names->user)->slots : NIL;
	const Renaming **by_slot = palloc0(list_length(before) * sizeof(Renaming *));

	if (list_length(before) != list_length(after))
		return false;
	foreach_ptr (const Renaming, renaming, renamings)
		by_slot[renaming->slot->number] = renaming;
	for (int i = 0; i < list_length(before); i++)
		if (!slot_is_as_wanted(list_nth(before, i), list_nth(after, i), by_slot))
		{
			*blamed = by_slot[i] ? by_slot[i] : *blamed;
			return false;
		}
	foreach_ptr (const Renaming, renaming, renamings)
	{
		blank(list_nth(before, renaming->slot->number), false);
		blank(list_nth(after, renaming->slot->number), renaming->keeps_alias);
	}
	return equal(trees[0], trees[1]);
}

const char *
ddl_rename(const DdlStatement *statement, List *renamings, const Renaming **blamed)
{
	Locator locator = {statement, tokens_scan(statement->text)};
	List *edits = NIL;
	const char *text;

	locator.found = palloc0(list_length(statement->outline->slots) * sizeof(int));
	foreach_ptr (const Renaming, renaming, renamings)
	{
		*blamed = renaming;
		if (!add_edits(&locator, *blamed, &edits))
			return NULL;
	}
	*blamed = linitial(renamings);
	text = edits_apply(statement->text, edits);
	return verify(statement, text, renamings, blamed) ? text : NULL;
}
