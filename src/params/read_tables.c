/*
 * read_tables.c
 *		TABLE, MAP and SEQUENCE lines, their exclusions, and the parameters that govern them.
 */
#include "postgres.h"

#include "params/reader.h"
#include "rules/row_rules.h"
#include "util/text.h"

#define NAME_FORM "a name of the form schema.object"

static NameLine *
new_line(const Reader *reader)
{
	NameLine *line = reader_alloc(reader, sizeof(NameLine));

	line->rows = reader->rules->compiled->next_rows;
	line->number = reader->keyword.line;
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
read_column_option(Reader *reader, const char *option, TableRules *rows)
{
	Token token = reader->lexer.previous;
	bool is_cols = strcmp(option, "COLS") == 0;
	List **columns = is_cols						  ? &rows->cols
					 : strcmp(option, "KEYCOLS") == 0 ? &rows->keycols
													  : &rows->colsexcept;

	read_columns(reader, option, columns);
	appendStringInfoString(&reader->out, columns_text(option, *columns));
	rows->has_cols |= is_cols;
	if (rows->has_cols && rows->colsexcept != NIL)
		reader_fail(reader, &token, NULL, "a line cannot have both COLS and COLSEXCEPT");
	foreach_ptr (const char, name, rows->colsexcept != NIL ? rows->keycols : NIL)
		if (text_is_listed(rows->colsexcept, name))
			reader_fail(reader, &token, NULL, "column \"%s\" is in both KEYCOLS and COLSEXCEPT",
						name);
}

static void
read_line_option(Reader *reader, TableRules *rows)
{
	static const Keyword options[] = {{"KEYCOLS", NULL, SIDE_BOTH},
									  {"COLS", NULL, SIDE_EXTRACT},
									  {"COLSEXCEPT", NULL, SIDE_EXTRACT},
									  {"COLMAP", NULL, SIDE_BOTH},
									  {"FILTER", NULL, SIDE_BOTH},
									  {"WHERE", NULL, SIDE_BOTH, .value = true},
									  {"HANDLECOLLISIONS", NULL, SIDE_REPLICAT, .value = true},
									  {"NOHANDLECOLLISIONS", NULL, SIDE_REPLICAT},
									  {NULL}};
	Vocabulary vocabulary = {reader->rules->kind == PROCESS_EXTRACT ? "TABLE option" : "MAP option",
							 options, ignored_line_options, refused_line_options};
	const Keyword *option = reader_look_up(reader, &vocabulary);

	if (option == NULL)
		skip_option(reader);
	else if (reader_accept(reader, "KEYCOLS") || reader_accept(reader, "COLS") ||
			 reader_accept(reader, "COLSEXCEPT"))
		read_column_option(reader, option->name, rows);
	else if (reader_accept(reader, "COLMAP"))
	{
		read_colmap(reader, rows);
		appendStringInfoString(&reader->out, colmap_text(rows));
	}
	else if (reader_accept(reader, "WHERE") || reader_accept(reader, "FILTER"))
	{
		read_row_filter(reader, rows, option->value);
		appendStringInfoString(&reader->out, filter_text(llast(rows->filters)));
	}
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
	reader->rules->options.protects |= rows_are_partial(&line->rows);
	if (rows_are_partial(&line->rows) && !pattern_is_exact(&line->source))
		reader_append(reader, &reader->rules->compiled->protecting_wildcards, line);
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
