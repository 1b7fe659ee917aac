/*
 * read_rows.c
 *		The options of a TABLE or MAP line that choose its rows and columns.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "common/hashfn.h"
#include "utils/formatting.h"

#include "params/reader.h"
#include "rules/row_rules.h"
#include "util/text.h"

#define NAME_HASHES 16384
#define MOST_FILTERS 100
#define LONGEST_TOKEN_NAME 60

static void
start_list(Reader *reader, const char *option, bool was_given)
{
	if (was_given)
		reader_fail(reader, &reader->lexer.previous, NULL, "%s is given twice", option);
	reader_expect_token(reader, TOKEN_OPEN, psprintf("\"(\" after %s", option));
}

/* False at the closing parenthesis, which it takes. */
static bool
list_continues(Reader *reader, List *so_far)
{
	if (reader_accept_token(reader, TOKEN_CLOSE))
		return false;
	if (reader->lexer.token.kind != TOKEN_WORD || list_length(so_far) >= MaxHeapAttributeNumber)
		reader_expected(reader, "\")\"", NULL);
	return true;
}

/* The set of the hashes spares a search of the list for most names. */
static const char *
read_new_name(Reader *reader, Bitmapset **hashes, List *earlier)
{
	Token token = reader->lexer.token;
	const char *name = read_identifier(reader, "a column name");
	int hash = (int) (hash_bytes((const unsigned char *) name, (int) strlen(name)) % NAME_HASHES);

	if (bms_is_member(hash, *hashes) && text_is_listed(earlier, name))
		reader_fail(reader, &token, NULL, "column %s is listed twice", token_shown(&token));
	*hashes = bms_add_member(*hashes, hash);
	return name;
}

/* Renames can leave COLS with no column. */
void
read_columns(Reader *reader, const char *option, List **columns)
{
	Bitmapset *hashes = NULL;

	start_list(reader, option, *columns != NIL);
	if (strcmp(option, "COLS") == 0 && reader_accept_token(reader, TOKEN_CLOSE))
		return;
	do
		reader_append(reader, columns, read_new_name(reader, &hashes, *columns));
	while (list_continues(reader, *columns));
}

static bool
is_number(const char *text)
{
	text += *text == '-' || *text == '+' ? 1 : 0;
	return *text >= '0' && *text <= '9' && text[strspn(text, "0123456789.")] == '\0';
}

static const Term *
plain_term(const Reader *reader, TermKind kind, const char *text)
{
	Term *term = reader_alloc(reader, sizeof(Term));

	*term = (Term){kind, text};
	return term;
}

static const Term *
read_value(Reader *reader)
{
	const Token *token = &reader->lexer.token;

	if (reader_at(reader, "NULL"))
		reader_refuse(reader, token, "Write @COLSTAT (NULL).");
	if (token->text[0] == '@' || pg_strncasecmp(token->text, "BEFORE.", strlen("BEFORE.")) == 0)
		return read_term(reader, true);
	if (token->text[0] == '\'' || is_number(token->text) ||
		(token->text[0] == '"' && (reader->has_old_quotes || strcmp(token->text, "\"\"") == 0)))
		return plain_term(reader, TERM_STRING, read_word(reader, "a literal"));
	return plain_term(
		reader, TERM_COLUMN,
		read_identifier(reader, "a source column, a literal in single quotes or a function"));
}

void
read_colmap(Reader *reader, TableRules *rows)
{
	Token option = reader->lexer.previous;
	List *targets = NIL;
	Bitmapset *hashes = NULL;

	start_list(reader, "COLMAP", rows->colmap != NIL);
	rows->only_mapped = true;
	while (list_continues(reader, targets))
	{
		const Token *token = &reader->lexer.token;
		ColumnMap *map;

		if (targets != NIL && token->text[0] != '\0' && strchr("+-*/\\<>|", token->text[0]) != NULL)
			reader_expected(reader, "a column name",
							"Put arithmetic in @COMPUTE, and join strings with @STRCAT.");
		if (reader_accept(reader, "USEDEFAULTS"))
		{
			rows->only_mapped = false;
			continue;
		}
		targets = lappend(targets, unconstify(char *, read_new_name(reader, &hashes, targets)));
		reader_expect_token(reader, TOKEN_EQUALS, "\"=\"");
		map = reader_alloc(reader, sizeof(ColumnMap));
		*map = *rows_map_create(llast(targets), read_value(reader));
		reader_append(reader, &rows->colmap, map);
	}
	if (rows->only_mapped && targets == NIL)
		reader_fail(reader, &option, NULL, "COLMAP names no column");
}

void
read_tokens(Reader *reader, TableRules *rows)
{
	List *names = NIL;

	start_list(reader, "TOKENS", rows->tokens != NIL);
	do
	{
		Token token = reader->lexer.token;
		const char *name = read_word(reader, "a token's name");
		ColumnMap *map = reader_alloc(reader, sizeof(ColumnMap));

		name = reader_keep(reader, asc_toupper(name, strlen(name)));
		if (*name == '\0' || strlen(name) > LONGEST_TOKEN_NAME || text_is_listed(names, name))
			reader_fail(reader, &token, NULL,
						"token %s needs a name of its own, of at most %d bytes",
						token_shown(&token), LONGEST_TOKEN_NAME);
		names = lappend(names, unconstify(char *, name));
		reader_expect_token(reader, TOKEN_EQUALS, "\"=\"");
		*map = *rows_map_create(name, read_value(reader));
		reader_append(reader, &rows->tokens, map);
	} while (list_continues(reader, names));
}

/* With an ON, the operations that none names pass untested. */
static void
read_operations(Reader *reader, RowFilter *filter)
{
	static const char *const operations[] = {"INSERT", "UPDATE", "DELETE", NULL};
	bool *const skips[] = {&filter->skips_inserts, &filter->skips_updates, &filter->skips_deletes};
	bool ignored[lengthof(skips)] = {false};
	bool named[lengthof(skips)] = {false};
	bool names_any = false;

	for (;;)
	{
		if (reader_accept(reader, "ON"))
			names_any = named[reader_choose(reader, operations, "INSERT, UPDATE or DELETE")] = true;
		else if (reader_accept(reader, "IGNORE"))
			ignored[reader_choose(reader, operations, "INSERT, UPDATE or DELETE")] = true;
		else
			break;
	}
	for (size_t i = 0; i < lengthof(skips); i++)
		*skips[i] |= ignored[i] || (names_any && !named[i]);
}

static void
read_raised_error(Reader *reader, RowFilter *filter)
{
	int sqlstates[MAX_SQLSTATES_PER_CODE] = {0};
	Token token = reader->lexer.token;
	const char *code;

	if (!reader_accept(reader, "RAISEERROR"))
		return;
	if (reader->rules->kind == PROCESS_EXTRACT)
		reader_fail(reader, &token, NULL, "RAISEERROR is for a replicat's MAP");
	if ((code = error_code_parse(reader->lexer.token.text, sqlstates)) == NULL)
		reader_expected(reader, "an error after RAISEERROR",
						"Give a number from 20001 to 20999, or another code that REPERROR takes.");
	lexer_take(&reader->lexer);
	filter->raises = sqlstates[0];
	filter->raised = reader_keep(reader, code);
}

/* GoldenGate's manual has RAISEERROR before the expression, and its examples have it after. */
void
read_row_filter(Reader *reader, TableRules *rows, bool is_where)
{
	RowFilter *filter = reader_alloc(reader, sizeof(RowFilter));

	if (list_length(rows->filters) == MOST_FILTERS)
		reader_fail(reader, &reader->lexer.previous, NULL, "a line has more than %d filters",
					MOST_FILTERS);
	start_list(reader, is_where ? "WHERE" : "FILTER", false);
	filter->is_where = is_where;
	if (!is_where)
	{
		read_operations(reader, filter);
		read_raised_error(reader, filter);
	}
	filter->term = read_term(reader, false);
	if (!is_where && filter->raises == 0)
		read_raised_error(reader, filter);
	if (!reader_accept_token(reader, TOKEN_CLOSE))
		reader_expected(
			reader, "an operator or \")\"",
			"For IN, use @VALONEOF, and for IS NULL, = @NULL.  @SQL takes any condition.");
	reader_append(reader, &rows->filters, filter);
}
