/*
 * read_values.c
 *		Strings, numbers and names in parameter text, read and written.
 *
 * Each *_text function writes what the matching reader reads back unchanged, with quotes only
 * where they are needed.
 */
#include "postgres.h"

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"

#include "params/reader.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* What stands between the quotes at *at, which moves past them; NULL if they do not close. */
static char *
unquote(const char **at)
{
	char quote = *(*at)++;
	char *text = palloc0(strlen(*at) + 1);

	for (char *out = text; **at != '\0'; (*at)++)
	{
		if (**at == quote && *++(*at) != quote)
			return text;
		*out++ = **at;
	}
	return NULL;
}

/* Word processors turn quotes into U+2018 to U+201F, which would pass for letters of a name. */
bool
has_curly_quote(const char *text, size_t length)
{
	for (size_t i = 0; i + 2 < length; i++)
	{
		if (text[i] == '\xE2' && text[i + 1] == '\x80' && (text[i + 2] & 0xF8) == 0x98)
			return GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII;
	}
	return false;
}

static void
check_word(const Reader *reader, const char *what)
{
	const Token *token = &reader->lexer.token;

	if (token->kind != TOKEN_WORD)
		reader_expected(reader, what, NULL);
	if (token->unclosed)
		reader_fail(reader, token, NULL, "a quote in %s is not closed on its line",
					token_shown(token));
	if (!token->secret && has_curly_quote(token->text, strcspn(token->text, "'\"")))
		reader_expected(reader, what, "Replace the typographic quotes with straight ones.");
}

const char *
read_word(Reader *reader, const char *what)
{
	const char *at = reader->lexer.token.text;
	const char *word = at;

	check_word(reader, what);
	if (is_quote(*at) && ((word = unquote(&at)) == NULL || *at != '\0'))
		reader_expected(reader, what, NULL);
	if (strpbrk(word, "\r\n") != NULL)
		reader_expected(reader, psprintf("%s on one line", what), NULL);
	lexer_take(&reader->lexer);
	return reader_keep(reader, word);
}

const char *
read_string(Reader *reader, const char *what)
{
	check_word(reader, what);
	if (!is_quote(*reader->lexer.token.text))
		reader_expected(reader, what, "Put it in single quotes.");
	return read_word(reader, what);
}

int
read_integer(Reader *reader, const char *what, int least, int most)
{
	const char *text = reader->lexer.token.text;
	char *end;
	int value;

	errno = 0;
	value = strtoint(text, &end, 10);
	if (end == text || *end != '\0' || errno != 0 || value < least || value > most)
		reader_expected(reader, psprintf("a number from %d to %d after %s", least, most, what),
						NULL);
	lexer_take(&reader->lexer);
	return value;
}

static bool
is_name_character(char c)
{
	return IS_HIGHBIT_SET(c) ||
		   (c != '\0' && strchr(LOWER_CASE UPPER_CASE DIGITS "_$#-*?", c) != NULL);
}

/* One part of a name, with *at moved past it; NULL if there is none. */
static const char *
scan_part(const char **at)
{
	const char *start = *at;
	const char *part;

	if (is_quote(*start))
		part = unquote(at);
	else
	{
		while (is_name_character(**at) || (**at == '\\' && ((*at)[1] == '*' || (*at)[1] == '?')))
			(*at)++;
		part = pnstrdup(start, *at - start);
	}
	if (part == NULL || *part == '\0' || *start == '#')
		return NULL;
	return *start == '"' ? part : downcase_identifier(part, (int) strlen(part), false, false);
}

/* NIL if the text is no name, or has more parts than any name does. */
static List *
split_name(const char *text)
{
	List *parts = NIL;

	while (list_length(parts) < 3)
	{
		const char *part = scan_part(&text);

		if (part == NULL || (*text != '.' && *text != '\0'))
			break;
		parts = lappend(parts, unconstify(char *, part));
		if (*text++ == '\0')
			return parts;
	}
	return NIL;
}

static List *
take_parts(Reader *reader, List *parts, const char *what, int least, int most)
{
	const Token *token = &reader->lexer.token;
	ListCell *cell;

	if (list_length(parts) < least || list_length(parts) > most)
		reader_expected(reader, what,
						parts == NIL ? "Put a part with special characters in double quotes."
									 : NULL);
	foreach (cell, parts)
	{
		if (glob_is_exact(lfirst(cell)) && glob_literals(lfirst(cell)).length >= NAMEDATALEN)
			reader_fail(reader, token,
						"The server cuts names to that length: give the name as it stored it.",
						"a name in %s is longer than %d bytes", token_shown(token),
						NAMEDATALEN - 1);
		lfirst(cell) = reader_keep(reader, lfirst(cell));
	}
	lexer_take(&reader->lexer);
	return parts;
}

List *
read_globs(Reader *reader, const char *what, int least, int most)
{
	check_word(reader, what);
	return take_parts(reader, split_name(reader->lexer.token.text), what, least, most);
}

const char *
read_identifier(Reader *reader, const char *what)
{
	Token token = reader->lexer.token;
	const char *name = linitial(read_globs(reader, what, 1, 1));

	if (!is_quote(*token.text) && !glob_is_exact(name))
		reader_fail(reader, &token, NULL, "expected %s without wildcards, found %s", what,
					token_shown(&token));
	return name;
}

NamePattern
read_pattern(Reader *reader, const char *what, int least)
{
	List *parts;
	int count;

	check_word(reader, what);
	parts = split_name(reader->lexer.token.text);

	/* Older GoldenGate releases put one pair of quotes around the whole name. */
	if (list_length(parts) == 1 && strchr(linitial(parts), '.') != NULL)
		parts = split_name(linitial(parts));
	count = list_length(take_parts(reader, parts, what, least, 3));
	return (NamePattern){count > 2 ? linitial(parts) : NULL,
						 count > 1 ? list_nth(parts, count - 2) : NULL, llast(parts)};
}

void
check_database(const Reader *reader, const Token *at, const char *glob, const char *database)
{
	if (glob != NULL && database != NULL && !glob_matches(glob, database))
		reader_tell(reader, WARNING, at, "%s matches nothing: the database is \"%s\", not \"%s\"",
					token_shown(at), database, glob);
}

const char *
params_string(const char *text)
{
	return quote_with(text, '\'');
}

static const char *
quoted_unless_plain(const char *text, const char *plain)
{
	if (*text != '\0' && text[strspn(text, plain)] == '\0')
		return text;
	return quote_with(text, '"');
}

const char *
word_text(const char *word)
{
	return quoted_unless_plain(word, LOWER_CASE UPPER_CASE DIGITS "_");
}

const char *
glob_text(const char *glob)
{
	return quoted_unless_plain(glob, LOWER_CASE DIGITS "_$*?");
}

/* Quoted also where it could pass for a number or a keyword of COLMAP. */
const char *
identifier_text(const char *identifier)
{
	if (strchr(DIGITS, *identifier) != NULL || strcmp(identifier, "usedefaults") == 0 ||
		strcmp(identifier, "null") == 0)
		return quote_with(identifier, '"');
	return quoted_unless_plain(identifier, LOWER_CASE DIGITS "_$");
}

const char *
pattern_text(const NamePattern *pattern)
{
	const char *text = glob_text(pattern->object);

	/* read_pattern() would split a lone part at its dot, so such a part is quoted twice. */
	if (pattern->schema == NULL)
		return strchr(text, '.') != NULL ? quote_with(text, '"') : text;
	text = psprintf("%s.%s", glob_text(pattern->schema), text);
	return pattern->database != NULL ? psprintf("%s.%s", glob_text(pattern->database), text) : text;
}
