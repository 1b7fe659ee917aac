/*
 * read_tables.c
 *		TABLE, MAP and SEQUENCE lines, their exclusions, and the parameters that govern them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "common/hashfn.h"

#include "params/reader.h"
#include "util/text.h"

#define NAME_FORM "a name of the form schema.object"
#define NAME_HASHES 16384

static NameLine *
new_line(const Reader *reader)
{
	NameLine *line = reader_alloc(reader, sizeof(NameLine));

	line->rows = reader->rules->compiled->next_rows;
	return line;
}

/* A name without a database part takes that of SOURCECATALOG. */
static void
set_source(Reader *reader, NameLine *line, const Token *token, NamePattern source)
{
	check_database(reader, token, source.database, reader->params->source_database);
	line->source = source;
	if (source.database == NULL)
		line->source.database = reader->rules->compiled->next_database;
}

static NamePattern
read_name(Reader *reader, bool replicated)
{
	Token token = reader->lexer.token;
	NamePattern name = read_pattern(reader, NAME_FORM, 2);

	if (replicated && strcmp(name.schema, "ddlgate") == 0)
		reader_fail(reader, &token, NULL,
					"%s is in ddlgate's own schema, which is never replicated",
					token_shown(&token));
	return name;
}

static NameLine *
read_source(Reader *reader, bool replicated)
{
	Token token = reader->lexer.token;
	NamePattern source = read_name(reader, replicated);
	NameLine *line = new_line(reader);

	reader_write(reader, "%s", pattern_text(&source));
	set_source(reader, line, &token, source);
	return line;
}

static void
add_line(Reader *reader, NameIndex *index, NameLine *line)
{
	const NameLine *earlier;

	appendStringInfoChar(&reader->out, ';');
	line->text = reader_define(reader);
	reader_append(reader, &reader->rules->compiled->lines, line);
	earlier = index != NULL ? name_index_add(index, &line->source, line) : NULL;

	/* GoldenGate would send the table to both targets. */
	if (earlier != NULL && index == reader->rules->compiled->tables &&
		strcmp(earlier->text, line->text) != 0)
		reader_tell(reader, WARNING, &reader->keyword,
					"this line has no effect, since an earlier one names the same table: %s",
					earlier->text);
}

static void
start_list(Reader *reader, const char *option, List *earlier)
{
	if (earlier != NIL)
		reader_fail(reader, &reader->lexer.previous, NULL, "%s is given twice", option);
	reader_expect_token(reader, TOKEN_OPEN, psprintf("\"(\" after %s", option));
	appendStringInfo(&reader->out, ", %s (", option);
}

/* False at the closing parenthesis, which it takes. */
static bool
list_continues(Reader *reader, List *so_far)
{
	if (reader_accept_token(reader, TOKEN_CLOSE))
	{
		appendStringInfoChar(&reader->out, ')');
		return false;
	}
	if (reader->lexer.token.kind != TOKEN_WORD || list_length(so_far) >= MaxHeapAttributeNumber)
		reader_expected(reader, "\")\"", NULL);
	appendStringInfoString(&reader->out, ", ");
	return true;
}

/* Adds a name's hash to a set.  False means that the name is new, with no list searched. */
static bool
may_repeat(Bitmapset **hashes, const char *name)
{
	int hash = (int) (hash_bytes((const unsigned char *) name, (int) strlen(name)) % NAME_HASHES);
	bool found = bms_is_member(hash, *hashes);

	*hashes = bms_add_member(*hashes, hash);
	return found;
}

/* KEYCOLS or COLSEXCEPT.  No column may be in both. */
static void
read_columns(Reader *reader, const char *option, List **columns, List *others)
{
	Bitmapset *hashes = NULL;

	foreach_ptr (const char, other, others)
		may_repeat(&hashes, other);
	start_list(reader, option, *columns);
	do
	{
		Token token = reader->lexer.token;
		const char *name = read_identifier(reader, "a column name");

		if (may_repeat(&hashes, name) &&
			(text_is_listed(*columns, name) || text_is_listed(others, name)))
			reader_fail(reader, &token, NULL, "column %s is %s", token_shown(&token),
						text_is_listed(others, name) ? "in both KEYCOLS and COLSEXCEPT"
													 : "listed twice");
		reader_append(reader, columns, name);
		appendStringInfoString(&reader->out, identifier_text(name));
	} while (list_continues(reader, *columns));
}

static bool
is_number(const char *text)
{
	text += *text == '-' || *text == '+' ? 1 : 0;
	return *text >= '0' && *text <= '9' && text[strspn(text, "0123456789.")] == '\0';
}

static ColumnMap *
read_column_map(Reader *reader)
{
	ColumnMap *map = reader_alloc(reader, sizeof(ColumnMap));
	const Token *token = &reader->lexer.token;

	map->target = read_identifier(reader, "a column name");
	reader_expect_token(reader, TOKEN_EQUALS, "\"=\"");
	if (reader_at(reader, "NULL"))
		reader_refuse(reader, token,
					  "A column that the source lacks gets its default on the target.");
	if (token->text[0] == '\'' || is_number(token->text))
		map->literal = read_word(reader, "a literal");
	else
		map->source = read_identifier(reader, "a source column or a literal in single quotes");
	appendStringInfo(&reader->out, ", %s = %s", identifier_text(map->target),
					 map->literal != NULL ? params_string(map->literal)
										  : identifier_text(map->source));
	return map;
}

static void
read_colmap(Reader *reader, TableRules *rows)
{
	Token option = reader->lexer.previous;
	bool use_defaults = false;
	List *targets = NIL;
	Bitmapset *hashes = NULL;

	start_list(reader, "COLMAP", rows->colmap);
	appendStringInfoString(&reader->out, "USEDEFAULTS");
	while (!reader_accept_token(reader, TOKEN_CLOSE))
	{
		Token token = reader->lexer.token;
		ColumnMap *map;

		if (token.kind != TOKEN_WORD || list_length(targets) >= MaxHeapAttributeNumber)
			reader_expected(reader, "\")\"", NULL);
		if (reader_accept(reader, "USEDEFAULTS"))
		{
			use_defaults = true;
			continue;
		}
		map = read_column_map(reader);
		if (may_repeat(&hashes, map->target) && text_is_listed(targets, map->target))
			reader_fail(reader, &token, NULL, "column %s is listed twice", token_shown(&token));
		targets = lappend(targets, unconstify(char *, map->target));
		reader_append(reader, &rows->colmap, map);
	}
	appendStringInfoChar(&reader->out, ')');
	if (!use_defaults)
		reader_fail(reader, &option,
					"Add USEDEFAULTS: the other columns always pair by name.  COLSEXCEPT on the "
					"extract leaves columns out.",
					"COLMAP without USEDEFAULTS is not supported");
}

static void
read_line_option(Reader *reader, TableRules *rows)
{
	static const Keyword options[] = {{"KEYCOLS", NULL, SIDE_BOTH},
									  {"COLSEXCEPT", NULL, SIDE_EXTRACT},
									  {"COLMAP", NULL, SIDE_REPLICAT},
									  {"HANDLECOLLISIONS", NULL, SIDE_REPLICAT, .value = true},
									  {"NOHANDLECOLLISIONS", NULL, SIDE_REPLICAT},
									  {NULL}};
	Vocabulary vocabulary = {reader->rules->kind == PROCESS_EXTRACT ? "TABLE option" : "MAP option",
							 options, ignored_line_options, refused_line_options};
	const Keyword *option = reader_look_up(reader, &vocabulary);

	if (option == NULL)
		skip_option(reader);
	else if (reader_accept(reader, "KEYCOLS"))
		read_columns(reader, option->name, &rows->keycols, rows->colsexcept);
	else if (reader_accept(reader, "COLSEXCEPT"))
		read_columns(reader, option->name, &rows->colsexcept, rows->keycols);
	else if (reader_accept(reader, "COLMAP"))
		read_colmap(reader, rows);
	else
	{
		lexer_take(&reader->lexer);
		rows->handle_collisions = option->value;
		appendStringInfo(&reader->out, ", %s", option->name);
	}
}

static void
read_line_options(Reader *reader, NameLine *line)
{
	const Token *token = &reader->lexer.token;

	/* The next parameter's keyword is for the caller to report: a semicolon is missing. */
	while (token->kind == TOKEN_WORD && !reader_at_next_parameter(reader))
		read_line_option(reader, &line->rows);
	reader->idle.line = 0;
}

void
read_table(Reader *reader, const Keyword *keyword)
{
	NameLine *line = read_source(reader, true);

	read_line_options(reader, line);
	add_line(reader, reader->rules->compiled->tables, line);
}

static void
check_target_part(const Reader *reader, const Token *token, const char *glob)
{
	if (glob_literals(glob).has_question_mark)
		reader_fail(reader, token, "In a TARGET, \"*\" stands for the whole source name.",
					"TARGET %s cannot hold the wildcard \"?\"", token_shown(token));
}

void
read_map(Reader *reader, const Keyword *keyword)
{
	const CompiledRules *compiled = reader->rules->compiled;
	NameLine *line = read_source(reader, true);
	const char *database;
	Token token;

	reader_expect(reader, "TARGET");
	token = reader->lexer.token;
	line->target = read_name(reader, true);
	check_target_part(reader, &token, line->target.schema);
	check_target_part(reader, &token, line->target.object);
	database = line->target.database;
	check_database(reader, &token, database, compiled->database);
	appendStringInfo(&reader->out, ", TARGET %s", pattern_text(&line->target));
	read_line_options(reader, line);

	/* A line for another target database matches nothing here. */
	add_line(reader,
			 database == NULL || glob_matches(database, compiled->database) ? compiled->tables
																			: NULL,
			 line);
}

void
read_sequence(Reader *reader, const Keyword *keyword)
{
	add_line(reader, reader->rules->compiled->sequences, read_source(reader, true));
}

void
read_exclusion(Reader *reader, const Keyword *keyword)
{
	add_line(reader, reader->rules->compiled->exclusions, read_source(reader, false));
}

void
read_schema_exclusion(Reader *reader, const Keyword *keyword)
{
	Token token = reader->lexer.token;
	List *parts = read_globs(reader, "a schema, or database.schema", 1, 2);
	NamePattern schema = {list_length(parts) > 1 ? linitial(parts) : NULL, llast(parts), "*"};
	NameLine *line = new_line(reader);

	if (schema.database == NULL)
		reader_write(reader, "%s", glob_text(schema.schema));
	else
		reader_write(reader, "%s.%s", glob_text(schema.database), glob_text(schema.schema));
	set_source(reader, line, &token, schema);
	add_line(reader, reader->rules->compiled->exclusions, line);
}

void
read_source_catalog(Reader *reader, const Keyword *keyword)
{
	Token token = reader->lexer.token;
	const char *database = linitial(read_globs(reader, "a database name", 1, 1));

	check_database(reader, &token, database, reader->params->source_database);
	reader->rules->compiled->next_database = database;
	reader_write(reader, "%s", glob_text(database));
}

void
read_row_switch(Reader *reader, const Keyword *keyword)
{
	const TableRules *first = &rules_default_rows;
	TableRules *next = &reader->rules->compiled->next_rows;

	*(bool *) ((char *) next + keyword->flag) = keyword->value;
	if (*(const bool *) ((const char *) first + keyword->flag) != keyword->value)
		reader->idle = reader->keyword;
}
