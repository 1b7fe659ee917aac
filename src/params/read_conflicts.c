/*
 * read_conflicts.c
 *		GETBEFORECOLS, COMPARECOLS and RESOLVECONFLICT.
 */
#include "postgres.h"

#include "params/reader.h"
#include "util/text.h"

static const char *const type_names[] = {CONFLICT_TYPE_NAMES, NULL};
static const char *const resolution_names[] = {RESOLUTION_NAMES, NULL};

static ConflictRules *
conflicts_of(const Reader *reader, TableRules *rows)
{
	if (rows->conflicts == NULL)
		rows->conflicts = reader_alloc(reader, sizeof(ConflictRules));
	return rows->conflicts;
}

/* Without the comma that columns_text() puts first. */
static const char *
list_text(const char *option, List *columns)
{
	return columns_text(option, columns) + strlen(", ");
}

/* Returns whether any clause asks for more than the key. */
static bool
read_comparisons(Reader *reader, const char *option, ConflictRules *rules)
{
	static const char *const operations[] = {"UPDATE", "DELETE", NULL};
	static const char *const kinds[] = {"ALL",			"KEY",			"KEYANDMOD",
										"KEYINCLUDING", "ALLEXCLUDING", NULL};
	const char *before = "";
	bool needs_values = false;

	reader_expect_token(reader, TOKEN_OPEN, psprintf("\"(\" after %s", option));
	appendStringInfo(&reader->out, ", %s (", option);
	do
	{
		ComparedColumns compared = {0};
		int operation = reader_accept(reader, "ON")
							? reader_choose(reader, operations, "UPDATE or DELETE")
							: -1;

		compared.kind = (Compared) reader_choose(
			reader, kinds, "ALL, KEY, KEYANDMOD, KEYINCLUDING or ALLEXCLUDING");
		if (compared.kind >= COMPARED_INCLUDING)
			read_columns(reader, kinds[compared.kind], &compared.columns);
		appendStringInfo(&reader->out, "%s%s%s", before,
						 operation < 0 ? "" : psprintf("ON %s ", operations[operation]),
						 compared.columns ? list_text(kinds[compared.kind], compared.columns)
										  : kinds[compared.kind]);
		rules->on_update = operation != 1 ? compared : rules->on_update;
		rules->on_delete = operation != 0 ? compared : rules->on_delete;
		needs_values |= compared.kind != COMPARED_KEY;
		before = ", ";
	} while (!reader_accept_token(reader, TOKEN_CLOSE));
	appendStringInfoChar(&reader->out, ')');
	return needs_values;
}

/* The server logs a key or a whole row. */
void
read_getbeforecols(Reader *reader, TableRules *rows)
{
	rows->befores |= read_comparisons(reader, "GETBEFORECOLS", &(ConflictRules){0});
}

void
read_comparecols(Reader *reader, TableRules *rows)
{
	(void) read_comparisons(reader, "COMPARECOLS", conflicts_of(reader, rows));
}

static void
check_group(const Reader *reader, const Token *at, ConflictKind type, const ColumnGroup *group,
			List *earlier)
{
	static const Resolution last_allowed[] = {
		RESOLVE_MAX_OR_EQUAL, RESOLVE_DELTA, RESOLVE_OVERWRITE, RESOLVE_OVERWRITE, RESOLVE_DISCARD};

	if (group->resolution > last_allowed[type])
		reader_fail(reader, at, NULL, "%s cannot resolve %s", resolution_names[group->resolution],
					type_names[type]);
	if (group->columns != NIL && type > CONFLICT_UPDATE_EXISTS)
		reader_fail(reader, at, NULL, "%s is resolved for the whole row, so it takes no COLS",
					type_names[type]);
	foreach_ptr (const ColumnGroup, other, earlier)
	{
		if (other->columns == NIL && group->columns == NIL)
			reader_fail(reader, at, NULL, "%s has two resolutions without COLS", type_names[type]);
		foreach_ptr (const char, name, group->columns)
			if (text_is_listed(other->columns, name))
				reader_fail(reader, at, NULL, "column \"%s\" has two resolutions for %s", name,
							type_names[type]);
	}
}

/* A group's name means nothing. */
static void
read_group(Reader *reader, ConflictKind type, List **groups)
{
	ColumnGroup *group = reader_alloc(reader, sizeof(ColumnGroup));
	Token token;

	reader_expect_token(reader, TOKEN_OPEN, "\"(\" before DEFAULT or a name");
	appendStringInfo(&reader->out, ", (%s", word_text(read_word(reader, "DEFAULT or a name")));
	token = reader->lexer.token;
	group->resolution = (Resolution) reader_choose(
		reader, resolution_names,
		"OVERWRITE, IGNORE, DISCARD, USEMIN, USEMAX, USEMINEQ, USEMAXEQ or USEDELTA");
	appendStringInfo(&reader->out, ", %s", resolution_names[group->resolution]);
	if (group->resolution >= RESOLVE_MIN && group->resolution <= RESOLVE_MAX_OR_EQUAL)
	{
		reader_expect_token(reader, TOKEN_OPEN, "\"(\" and a column");
		group->decider = read_identifier(reader, "a column");
		reader_expect_token(reader, TOKEN_CLOSE, "\")\"");
		reader_write(reader, "(%s)", identifier_text(group->decider));
	}
	if (reader_accept(reader, "COLS"))
	{
		read_columns(reader, "COLS of a resolution", &group->columns);
		appendStringInfoString(&reader->out, columns_text("COLS", group->columns));
	}
	reader_expect_token(reader, TOKEN_CLOSE, "COLS or \")\"");
	appendStringInfoChar(&reader->out, ')');
	check_group(reader, &token, type, group, *groups);
	reader_append(reader, groups, group);
}

void
read_resolveconflict(Reader *reader, TableRules *rows)
{
	ConflictKind type;

	reader_expect_token(reader, TOKEN_OPEN, "\"(\" after RESOLVECONFLICT");
	type = (ConflictKind) reader_choose(reader, type_names,
										"a type of conflict, such as UPDATEROWEXISTS");
	appendStringInfo(&reader->out, ", RESOLVECONFLICT (%s", type_names[type]);
	do
		read_group(reader, type, &conflicts_of(reader, rows)->groups[type]);
	while (!reader_accept_token(reader, TOKEN_CLOSE));
	appendStringInfoChar(&reader->out, ')');
}
