/*
 * reader.c
 *		Memory, keywords and messages, for every part of the parameter parser.
 *
 * A message gives the line and the offending word.  Words reach it through token_shown() alone,
 * which keeps passwords out.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/formatting.h"
#include "utils/varlena.h"

#include "params/reader.h"

#define MAX_SHOWN_BYTES 80
#define MAX_MESSAGE_BYTES 1024
#define BLOCK_BYTES 4096

/* A text can hold millions of tiny pieces, which palloc's headers and rounding would double. */
void *
reader_alloc(const Reader *reader, size_t size)
{
	CompiledRules *compiled = reader->rules->compiled;

	size = MAXALIGN(size);
	if (size > BLOCK_BYTES / 8)
		return MemoryContextAllocZero(reader->rules->context, size);
	if (size > compiled->spare_bytes)
	{
		compiled->spare = MemoryContextAllocZero(reader->rules->context, BLOCK_BYTES);
		compiled->spare_bytes = BLOCK_BYTES;
	}
	compiled->spare_bytes -= size;
	return compiled->spare + compiled->spare_bytes;
}

char *
reader_keep(const Reader *reader, const char *text)
{
	return memcpy(reader_alloc(reader, strlen(text) + 1), text, strlen(text) + 1);
}

void
reader_append(const Reader *reader, List **list, const void *item)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->rules->context);

	*list = lappend(*list, unconstify(void *, item));
	MemoryContextSwitchTo(caller);
}

const char *
reader_define(Reader *reader)
{
	const char *definition = reader_keep(reader, reader->out.data);

	reader_append(reader, &reader->rules->definitions, definition);
	resetStringInfo(&reader->out);
	return definition;
}

const char *
reader_place(const Reader *reader, const Token *at)
{
	return reader->expansion != NULL && at->line > 0 ? expansion_place(reader->expansion, at->line)
													 : NULL;
}

static const char *
line_prefix(const Reader *reader, const Token *at)
{
	const char *place = reader_place(reader, at);

	return place != NULL ? psprintf("%s: ", place) : "";
}

/* The list is the caller's, and outlives the reader's memory. */
void
reader_list(const Reader *reader, int level, const char *message, const char *hint)
{
	Problem *problem = reader_alloc(reader, sizeof(Problem));

	*problem =
		(Problem){level, reader_keep(reader, message), hint ? reader_keep(reader, hint) : NULL};
	reader_append(reader, reader->params->problems, problem);
}

/* vsnprintf cuts a long message without regard to characters. */
static const char *
whole_characters(char *message)
{
	int length = (int) strlen(message);

	message[pg_encoding_verifymbstr(GetDatabaseEncoding(), message, length)] = '\0';
	return message;
}

static void __attribute__((noreturn))
raise_error(const Reader *reader, const Token *at, int sqlstate, const char *message,
			const char *hint)
{
	if (at->secret && hint == NULL)
		hint = "Put a password in double quotes, on the line of its parameter.";
	ereport(ERROR, (errcode(sqlstate), errmsg("%s%s", line_prefix(reader, at), message),
					hint != NULL ? errhint("%s", hint) : 0));
}

void
reader_fail(const Reader *reader, const Token *at, const char *hint, const char *format, ...)
{
	char message[MAX_MESSAGE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	raise_error(reader, at, ERRCODE_SYNTAX_ERROR, whole_characters(message), hint);
}

void
reader_tell(const Reader *reader, int level, const Token *at, const char *format, ...)
{
	char message[MAX_MESSAGE_BYTES];
	va_list arguments;

	if (reader->params->origin == PARAMS_STORED || reader->params->quiet)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	if (reader->params->problems != NULL)
		reader_list(reader, level,
					psprintf("%s%s", line_prefix(reader, at), whole_characters(message)), NULL);
	else
		ereport(level, (errmsg("%s%s", line_prefix(reader, at), whole_characters(message))));
}

const char *
token_shown(const Token *token)
{
	const char *text = token->text;
	int length;

	if (token->kind == TOKEN_LINE_END)
		return "the end of the line";
	if (token->kind == TOKEN_TEXT_END)
		return "the end of the text";
	if (token->secret)
		return "(a word that may be part of a password)";
	length = pg_mbcliplen(text, (int) strcspn(text, "\r\n"), MAX_SHOWN_BYTES);
	if (text[length] != '\0')
		text = psprintf("%s...", pnstrdup(text, length));
	return strpbrk(text, "'\"") != NULL ? text : psprintf("\"%s\"", text);
}

/* What is left of macros names none, and functions are refused outside an expression. */
static void
refuse_if_computed(const Reader *reader)
{
	const Token *token = &reader->lexer.token;

	if (token->kind != TOKEN_WORD || token->secret)
		return;
	if (token->text[0] == '@')
		reader_refuse(reader, token,
					  "Functions can stand only in WHERE, FILTER, COLMAP and TOKENS.");
	if (token->text[0] == '#')
		reader_fail(reader, token, "Define it first, with MACRO.  A comment starts with \"--\".",
					"unknown macro %s", token_shown(token));
}

void
reader_expected(const Reader *reader, const char *what, const char *hint)
{
	const Token *token = &reader->lexer.token;

	refuse_if_computed(reader);
	reader_fail(reader, token, token->secret ? NULL : hint, "expected %s, found %s", what,
				token_shown(token));
}

void
reader_refuse(const Reader *reader, const Token *at, const char *hint)
{
	raise_error(reader, at, ERRCODE_FEATURE_NOT_SUPPORTED,
				psprintf("%s is not supported", token_shown(at)), hint);
}

static List *
word_list(const char *const *words)
{
	List *list = NIL;

	for (; words != NULL && *words != NULL; words++)
		list = lappend(list, unconstify(char *, *words));
	return list;
}

static int
distance_between(const char *a, const char *b)
{
	/* Two letters the wrong way round should cost less than two wrong letters. */
	return varstr_levenshtein(asc_toupper(a, strlen(a)), (int) strlen(a), asc_toupper(b, strlen(b)),
							  (int) strlen(b), 2, 2, 3, true);
}

const char *
hint_nearest(const char *word, List *candidates, bool always)
{
	const char *start = pnstrdup(word, pg_mbcliplen(word, (int) strlen(word), MAX_SHOWN_BYTES));
	int best = always ? PG_INT32_MAX : Max(5, pg_mbstrlen(start));
	const char *nearest = NULL;

	foreach_ptr (const char, candidate, candidates)
	{
		int distance = distance_between(start, candidate);

		if (distance < best)
		{
			best = distance;
			nearest = candidate;
		}
	}
	return nearest != NULL ? psprintf("Did you mean \"%s\"?", nearest) : NULL;
}

bool
reader_at(const Reader *reader, const char *keyword)
{
	return token_is(&reader->lexer.token, keyword);
}

bool
reader_at_end(const Reader *reader)
{
	return token_ends_parameter(&reader->lexer.token);
}

bool
reader_accept(Reader *reader, const char *keyword)
{
	return reader_at(reader, keyword) && reader_accept_token(reader, TOKEN_WORD);
}

bool
reader_accept_token(Reader *reader, TokenKind kind)
{
	if (reader->lexer.token.kind != kind)
		return false;
	lexer_take(&reader->lexer);
	return true;
}

void
reader_expect(Reader *reader, const char *keyword)
{
	if (!reader_accept(reader, keyword))
		reader_expected(reader, keyword, NULL);
}

void
reader_expect_token(Reader *reader, TokenKind kind, const char *what)
{
	if (!reader_accept_token(reader, kind))
		reader_expected(reader, what, NULL);
}

int
reader_choose(Reader *reader, const char *const *keywords, const char *what)
{
	const Token *token = &reader->lexer.token;

	for (int i = 0; keywords[i] != NULL; i++)
	{
		if (reader_accept(reader, keywords[i]))
			return i;
	}
	reader_expected(
		reader, what,
		token->kind == TOKEN_WORD ? hint_nearest(token->text, word_list(keywords), false) : NULL);
}

const Keyword *
keyword_find(const Keyword *keywords, const Token *token)
{
	for (; keywords->name != NULL; keywords++)
	{
		if (token_is(token, keywords->name))
			return keywords;
	}
	return NULL;
}

static void __attribute__((noreturn))
fail_unknown(const Reader *reader, const Vocabulary *vocabulary)
{
	const Token *token = &reader->lexer.token;
	List *words = NIL;

	refuse_if_computed(reader);
	for (const Keyword *keyword = vocabulary->obeyed; keyword->name != NULL; keyword++)
		words = lappend(words, unconstify(char *, keyword->name));
	words = list_concat(words, word_list(vocabulary->ignored));
	reader_fail(reader, token, token->secret ? NULL : hint_nearest(token->text, words, false),
				"unknown %s %s", vocabulary->what, token_shown(token));
}

const Keyword *
reader_look_up(const Reader *reader, const Vocabulary *vocabulary)
{
	const Token *token = &reader->lexer.token;
	const Keyword *keyword = keyword_find(vocabulary->obeyed, token);
	bool extract = reader->rules->kind == PROCESS_EXTRACT;

	if (token->kind != TOKEN_WORD)
		reader_expected(reader, psprintf("a %s", vocabulary->what), NULL);
	if (keyword != NULL && (keyword->side & (1 << reader->rules->kind)) == 0)
		reader_fail(reader, token, refusal_hint(token, true), "%s is for %s, and %s is %s",
					keyword->name, extract ? "a replicat" : "an extract",
					*reader->rules->process ? psprintf("\"%s\"", reader->rules->process) : "this",
					extract ? "an extract" : "a replicat");
	if (keyword != NULL || token_is_any(token, vocabulary->ignored))
		return keyword;
	if (vocabulary->refused != NULL && token_is_any(token, vocabulary->refused))
		reader_refuse(reader, token, refusal_hint(token, false));
	fail_unknown(reader, vocabulary);
}

void
reader_write(Reader *reader, const char *format, ...)
{
	StringInfo out = &reader->out;

	if (out->len > 0)
		appendStringInfoChar(out, ' ');
	for (;;)
	{
		va_list arguments;
		int needed;

		va_start(arguments, format);
		needed = appendStringInfoVA(out, format, arguments);
		va_end(arguments);
		if (needed == 0)
			return;
		enlargeStringInfo(out, needed);
	}
}
