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
	if (reader->params->is_tried || reader->params->problems)
		line->place = reader_keep(reader, reader_place(reader, &reader->keyword));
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

	/* GoldenGate would send the table to both targets, but release 1.0 did not. */
	if (earlier != NULL && index == reader->rules->compiled->tables &&
		!reader->rules->options.allows_duplicate_maps &&
		(reader->rules->kind == PROCESS_EXTRACT || !rows_count_beside(&line->rows)) &&
		strcmp(earlier->text, line->text) != 0)
		reader_tell(reader, WARNING, &reader->keyword,
					"this line has no effect, since an earlier one names the same table: %s",
					earlier->text);
	else if (earlier != NULL && reader->rules->kind == PROCESS_REPLICAT &&
			 index == reader->rules->compiled->tables && earlier->rows.filters == NIL &&
			 rows_count_beside(&line->rows) && pattern_is_exact(&line->source) &&
			 strcmp(pattern_text(&earlier->target), pattern_text(&line->target)) == 0)
		reader_tell(
			reader, WARNING, &reader->keyword,
			"rows will be applied twice, since an earlier line sends them all to the same table: %s",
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

static void read_exception_map(Reader *reader, NameLine *line);

#define SWITCH(name, field, to)                                                                    \
	{                                                                                              \
		name, NULL, SIDE_REPLICAT, .flag = offsetof(TableRules, field), .value = (to)              \
	}

static void
read_line_option(Reader *reader, NameLine *line)
{
	static const Keyword options[] = {
		{"KEYCOLS", NULL, SIDE_BOTH},
		{"COLS", NULL, SIDE_EXTRACT},
		{"COLSEXCEPT", NULL, SIDE_EXTRACT},
		{"COLMAP", NULL, SIDE_BOTH},
		{"FILTER", NULL, SIDE_BOTH},
		{"WHERE", NULL, SIDE_BOTH, .value = true},
		{"TOKENS", NULL, SIDE_EXTRACT},
		{"EVENTACTIONS", NULL, SIDE_BOTH},
		{"REPERROR", NULL, SIDE_REPLICAT},
		{"MAPEXCEPTION", NULL, SIDE_REPLICAT},
		{"GETBEFORECOLS", NULL, SIDE_BOTH},
		{"COMPARECOLS", NULL, SIDE_REPLICAT},
		{"RESOLVECONFLICT", NULL, SIDE_REPLICAT},
		{"AUTOCDR", NULL, SIDE_BOTH, .flag = offsetof(TableRules, autocdr), .value = true},
		{"NOAUTOCDR", NULL, SIDE_BOTH, .flag = offsetof(TableRules, autocdr)},
		SWITCH("HANDLECOLLISIONS", handle_collisions, true),
		SWITCH("NOHANDLECOLLISIONS", handle_collisions, false),
		SWITCH("INSERTALLRECORDS", inserts_all, true),
		SWITCH("NOINSERTALLRECORDS", inserts_all, false),
		SWITCH("EXCEPTIONSONLY", exceptions_only, true),
		{NULL}};
	Vocabulary vocabulary = {reader->rules->kind == PROCESS_EXTRACT ? "TABLE option" : "MAP option",
							 options, ignored_line_options, refused_line_options};
	const Keyword *option = reader_look_up(reader, &vocabulary);
	TableRules *rows = &line->rows;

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
	else if (reader_accept(reader, "TOKENS"))
	{
		read_tokens(reader, rows);
		appendStringInfoString(&reader->out, tokens_text(rows));
	}
	else if (reader_accept(reader, "EVENTACTIONS"))
	{
		EventActions actions = read_actions(reader, false);

		rows->actions |= actions;
		appendStringInfoString(&reader->out,
							   actions != 0 ? psprintf(", %s", actions_text(actions)) : "");
	}
	else if (reader_accept(reader, "REPERROR"))
		read_own_reperror(reader, rows);
	else if (reader_accept(reader, "GETBEFORECOLS"))
		read_getbeforecols(reader, rows);
	else if (reader_accept(reader, "COMPARECOLS"))
		read_comparecols(reader, rows);
	else if (reader_accept(reader, "RESOLVECONFLICT"))
		read_resolveconflict(reader, rows);
	else if (reader_accept(reader, "MAPEXCEPTION"))
		read_exception_map(reader, line);
	else
	{
		lexer_take(&reader->lexer);
		*(bool *) ((char *) rows + option->flag) = option->value;
		appendStringInfo(&reader->out, ", %s", option->name);
	}
}

static void
read_line_options(Reader *reader, NameLine *line)
{
	const Token *token = &reader->lexer.token;

	/* The next parameter's keyword is for the caller to report: a semicolon is missing. */
	while (token->kind == TOKEN_WORD && !reader_at_next_parameter(reader))
		read_line_option(reader, line);
	reader->idle.line = 0;

	/* A line's own conflict rules beat an AUTOCDR that governs it. */
	if (line->rows.autocdr && line->rows.conflicts != NULL &&
		!reader->rules->compiled->next_rows.autocdr)
		reader_fail(reader, &reader->keyword, NULL,
					"a line cannot have both AUTOCDR and conflict rules of its own");
	line->rows.autocdr &= line->rows.conflicts == NULL;
	reader->rules->options.has_autocdr |= line->rows.autocdr;
	reader->rules->options.passes_stamps |= line->rows.autocdr && line->rows.replicates;
}

void
read_table(Reader *reader, const Keyword *keyword)
{
	NameLine *line = read_source(reader, true);

	read_line_options(reader, line);
	reader->rules->options.protects |= rows_are_partial(&line->rows) || line->rows.tokens != NIL;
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

/* Returns the index that the line belongs in; NULL if it is for another target database. */
static NameIndex *
read_target(Reader *reader, NameLine *line)
{
	CompiledRules *compiled = reader->rules->compiled;
	Token token;

	reader_expect(reader, "TARGET");
	token = reader->lexer.token;
	line->target = read_name(reader, true);
	check_target_part(reader, &token, line->target.schema);
	check_target_part(reader, &token, line->target.object);
	check_database(reader, &token, line->target.database, compiled->database);
	appendStringInfo(&reader->out, "TARGET %s", pattern_text(&line->target));
	read_line_options(reader, line);
	compiled->has_further |= rows_count_beside(&line->rows);
	if (line->target.database != NULL && !glob_matches(line->target.database, compiled->database))
		return NULL;
	return rows_keep_history(&line->rows) ? compiled->histories : compiled->tables;
}

/* It is a line of its own for the same tables, as one with EXCEPTIONSONLY is. */
static void
read_exception_map(Reader *reader, NameLine *line)
{
	NameLine *exceptions = new_line(reader);
	NameIndex *index;

	if (line->rows.exceptions_only)
		reader_fail(reader, &reader->lexer.previous, NULL,
					"a MAP for exceptions cannot have MAPEXCEPTION");
	exceptions->source = line->source;
	exceptions->rows.exceptions_only = true;
	exceptions->text = "MAPEXCEPTION";
	reader_expect_token(reader, TOKEN_OPEN, "\"(\" after MAPEXCEPTION");
	appendStringInfoString(&reader->out, ", MAPEXCEPTION (");
	index = read_target(reader, exceptions);
	reader_expect_token(reader, TOKEN_CLOSE, "\")\"");
	appendStringInfoChar(&reader->out, ')');
	if (index != NULL)
		(void) name_index_add(index, &exceptions->source, exceptions);
}

void
read_map(Reader *reader, const Keyword *keyword)
{
	NameLine *line = read_source(reader, true);

	appendStringInfoString(&reader->out, ", ");
	add_line(reader, read_target(reader, line), line);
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
