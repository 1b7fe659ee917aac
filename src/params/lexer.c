/*
 * lexer.c
 *		Parameter text as tokens.
 *
 * The parser has one token in hand and says how far the parameter extends, so comments, commas
 * and continued lines never reach it.  Nothing here raises an error: what is malformed becomes a
 * token that the parser will not expect.
 *
 * A word after PASSWORD and the like is taken as it stands.  It and the rest of its line are
 * marked secret, since a password with a blank or a semicolon in it falls into several tokens.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "params/lexer.h"

/* Pasted text may hold a byte-order mark, or a no-break, zero-width or ideographic space. */
static const char *const unicode_blanks[] = {"\xEF\xBB\xBF", "\xC2\xA0", "\xE2\x80\x8B",
											 "\xE2\x80\xAF", "\xE3\x80\x80"};

static const char *const before_secret[] = {
	"PASSWORD", "DEFAULTUSERPASSWORD", "USERID",	 "ASMPASSWORD",
	"ASMUSER",	"MININGPASSWORD",	   "MININGUSER", NULL};

/* After these keywords, COMMENT at the start of a line is their value and not a comment. */
static const char *const before_value[] = {"OPTYPE", "OBJNAME", NULL};

static int
line_break_length(const char *at)
{
	if (at[0] == '\r' && at[1] == '\n')
		return 2;
	return *at == '\r' || *at == '\n' ? 1 : 0;
}

int
lexer_blank_length(const char *at)
{
	int encoding;

	if (!IS_HIGHBIT_SET(*at))
		return *at != '\0' && strchr(" \t\f\v\x1A,", *at) != NULL ? 1 : 0;
	encoding = GetDatabaseEncoding();
	if (encoding != PG_UTF8 && encoding != PG_SQL_ASCII)
		return 0;
	for (size_t i = 0; i < lengthof(unicode_blanks); i++)
	{
		if (strncmp(at, unicode_blanks[i], strlen(unicode_blanks[i])) == 0)
			return (int) strlen(unicode_blanks[i]);
	}
	return 0;
}

char *
lexer_plain_blanks(const char *text)
{
	char *plain = palloc0(strlen(text) + 1);

	for (char *out = plain; *text != '\0'; out++)
	{
		int length = IS_HIGHBIT_SET(*text) ? lexer_blank_length(text) : 0;

		*out = (char) (length > 0 ? ' ' : *text);
		text += Max(length, 1);
	}
	return plain;
}

static const char *
line_end(const char *at)
{
	return at + strcspn(at, "\r\n");
}

static bool
starts_comment(const char *at)
{
	return at[0] == '-' && at[1] == '-';
}

/* Past blanks and a comment, but not past the end of the line. */
static const char *
skip_blanks(const char *at)
{
	while (lexer_blank_length(at) > 0)
		at += lexer_blank_length(at);
	return starts_comment(at) ? line_end(at) : at;
}

static bool
ends_secret(const char *at)
{
	return *at == '\0' || *at == ';' || line_break_length(at) > 0 || lexer_blank_length(at) > 0;
}

static bool
ends_word(const char *at)
{
	return ends_secret(at) || strchr("()=&", *at) != NULL || starts_comment(at);
}

static bool
starts_keyword(const char *at, const char *keyword)
{
	return pg_strncasecmp(at, keyword, strlen(keyword)) == 0 && ends_word(at + strlen(keyword));
}

/* From the start of a line, past all lines that hold nothing. */
static const char *
skip_empty_lines(const Lexer *lexer, const char *at, int *line)
{
	bool comments = lexer->depth == 0 && !token_is_any(&lexer->previous, before_value);

	for (;;)
	{
		at = skip_blanks(at);
		if (comments && pg_strncasecmp(at, "COMMENT", strlen("COMMENT")) == 0 &&
			(ends_word(at + strlen("COMMENT")) || at[strlen("COMMENT")] == ':'))
			at = line_end(at);
		if (line_break_length(at) == 0)
			return at;
		at += line_break_length(at);
		(*line)++;
	}
}

/* INCLUDE is also the parameter that reads a file, and is then followed by a path. */
static bool
starts_clause(const char *at)
{
	if (!starts_keyword(at, "INCLUDE") && !starts_keyword(at, "EXCLUDE"))
		return false;
	at = skip_blanks(at + strlen("INCLUDE"));
	if (*at == '&')
		return true;
	if (ends_word(at))
		return false;
	while (!ends_word(at) && strchr("./\\'\"", *at) == NULL)
		at++;
	return ends_word(at) || *at == '\'' || *at == '"';
}

/* At the end of a line: move to the next token if it belongs to the parameter in hand. */
static bool
continue_on_next_line(Lexer *lexer, bool after_ampersand)
{
	int line = lexer->line;
	const char *at = skip_empty_lines(lexer, lexer->next, &line);

	if (!after_ampersand && lexer->extent != EXTENT_SEMICOLON &&
		!(lexer->extent == EXTENT_CLAUSES && starts_clause(at)))
		return false;
	if (lexer->secret_line == lexer->line)
		lexer->secret_line = line;
	lexer->next = at;
	lexer->line = line;
	return true;
}

static void
skip_to_token(Lexer *lexer)
{
	bool after_ampersand = false;

	for (;;)
	{
		lexer->next = skip_blanks(lexer->next);
		if (*lexer->next == '&')
		{
			after_ampersand = true;
			lexer->next++;
		}
		else if (line_break_length(lexer->next) == 0 ||
				 !continue_on_next_line(lexer, after_ampersand))
			return;
	}
}

/* Just past the quote that closes the one at start, or NULL.  Only a name may hold a line break. */
static const char *
skip_quoted(const Lexer *lexer, const char *start)
{
	bool broken = false;

	for (const char *at = start + 1; *at != '\0'; at++)
	{
		broken |= line_break_length(at) > 0;
		if (broken && (*start != '"' || lexer->skipping || lexer->secret_line == lexer->line ||
					   at - start > NAMEDATALEN))
			return NULL;
		if (*at == *start && *++at != *start)
			return broken && !ends_word(at) && *at != '.' ? NULL : at;
	}
	return NULL;
}

bool
is_quote(char c)
{
	return c == '\'' || c == '"';
}

/* A word is parts, quoted or not, with dots between them. */
static const char *
skip_word(Lexer *lexer, const char *at)
{
	const char *start = at;

	while (!ends_word(at))
	{
		const char *closed;

		if (!is_quote(*at))
		{
			at++;
			continue;
		}
		if (at > start && at[-1] != '.')
			break;
		closed = skip_quoted(lexer, at);
		lexer->token.unclosed |= closed == NULL;
		at = closed != NULL ? closed : at + 1;
		if (closed != NULL && *at != '.')
			break;
	}
	return at;
}

static const char *
skip_secret(const char *at)
{
	while (!ends_secret(at))
		at++;
	return at;
}

static TokenKind
kind_at(const char *at)
{
	switch (*at)
	{
		case '(':
			return TOKEN_OPEN;
		case ')':
			return TOKEN_CLOSE;
		case '=':
			return TOKEN_EQUALS;
		case ';':
			return TOKEN_SEMICOLON;
		case '\r':
		case '\n':
			return TOKEN_LINE_END;
		case '\0':
			return TOKEN_TEXT_END;
		default:
			return TOKEN_WORD;
	}
}

static void
move_to(Lexer *lexer, const char *end)
{
	for (; lexer->next < end; lexer->next++)
	{
		if (line_break_length(lexer->next) == 1)
			lexer->line++;
	}
}

static void
scan(Lexer *lexer)
{
	Token *token = &lexer->token;
	const char *start = lexer->next;
	const char *end = start;
	bool secret = lexer->depth == 0 && token_is_any(&lexer->previous, before_secret) &&
				  lexer->extent == EXTENT_LINE;

	if (secret)
		lexer->secret_line = lexer->line;
	*token = (Token){.kind = kind_at(start), .line = lexer->line};
	token->secret = lexer->secret_line == lexer->line;
	if (secret && !token_ends_parameter(token) && !is_quote(*start) && *start != '=')
	{
		token->kind = TOKEN_WORD;
		end = skip_secret(start);
	}
	else if (token->kind == TOKEN_WORD)
		end = skip_word(lexer, start);
	else if (token->kind != TOKEN_LINE_END && token->kind != TOKEN_TEXT_END)
		end++;

	if (token->kind == TOKEN_OPEN)
		lexer->depth++;
	else if (token->kind == TOKEN_CLOSE && lexer->depth > 0)
		lexer->depth--;
	token->text = "";
	if (end > start)
	{
		token->text = memcpy(lexer->spare, start, end - start);
		lexer->spare[end - start] = '\0';
		lexer->spare += end - start + 1;
	}
	move_to(lexer, end);
}

void
lexer_start(Lexer *lexer, const char *text)
{
	/* At worst each byte is a token, with its terminator. */
	*lexer = (Lexer){.next = text, .spare = palloc0(2 * strlen(text)), .line = 1};
	lexer->token.kind = lexer->previous.kind = TOKEN_LINE_END;
}

bool
lexer_next_parameter(Lexer *lexer)
{
	/* A password that strayed onto a line of its own must not be shown as an unknown parameter. */
	bool stray_secret =
		lexer->extent == EXTENT_LINE && token_is_any(&lexer->previous, before_secret);

	lexer->extent = EXTENT_LINE;
	lexer->skipping = false;
	lexer->depth = 0;
	lexer->previous.kind = TOKEN_LINE_END;
	for (;;)
	{
		lexer->next = skip_empty_lines(lexer, lexer->next, &lexer->line);
		if (*lexer->next != ';' && *lexer->next != '&')
			break;
		lexer->next++;
	}
	if (stray_secret)
		lexer->secret_line = lexer->line;
	scan(lexer);
	return lexer->token.kind != TOKEN_TEXT_END;
}

Token
lexer_take(Lexer *lexer)
{
	Token taken = lexer->token;

	CHECK_FOR_INTERRUPTS();
	if (token_ends_parameter(&taken))
		return taken;
	if (taken.kind != TOKEN_EQUALS)
		lexer->previous = taken;
	skip_to_token(lexer);
	scan(lexer);

	/* What is missing at the end of the text is missing from its last line that holds anything. */
	if (lexer->token.kind == TOKEN_TEXT_END)
		lexer->token.line = taken.line;
	return taken;
}

void
lexer_resume(Lexer *lexer, const char *at, int line)
{
	lexer->depth -= lexer->token.kind == TOKEN_OPEN;
	lexer->token.kind = TOKEN_WORD;
	lexer->next = at;
	lexer->line = line;
	(void) lexer_take(lexer);
}

const char *
lexer_find_secret(const char *text, size_t length)
{
	for (const char *at = text; at < text + length; at++)
		for (const char *const *word = before_secret; *word != NULL; word++)
			if ((at == text || !isalnum((unsigned char) at[-1])) && starts_keyword(at, *word))
				return at + strlen(*word);
	return NULL;
}

bool
token_is(const Token *token, const char *keyword)
{
	return token->kind == TOKEN_WORD && pg_strcasecmp(token->text, keyword) == 0;
}

bool
token_is_any(const Token *token, const char *const *keywords)
{
	for (; *keywords != NULL; keywords++)
	{
		if (token_is(token, *keywords))
			return true;
	}
	return false;
}

bool
token_ends_parameter(const Token *token)
{
	return token->kind == TOKEN_SEMICOLON || token->kind == TOKEN_LINE_END ||
		   token->kind == TOKEN_TEXT_END;
}
