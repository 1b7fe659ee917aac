/*
 * secrets_mask.c
 *		Masking passwords in text that is about to be shown.
 *
 * The text may be a statement that does not parse, a function body, or a message that quotes part
 * of one, so the server's scanner cannot read it.  Instead each word that announces a secret is
 * looked at where it stands, in three forms:
 *
 *		password 'literal'		a role, or an option of a server or user mapping
 *		password=value			a connection string
 *		://user:value@			a connection URI
 *
 * Where it is unclear how far a secret goes, the longer reading is hidden.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "secrets/secrets.h"

#define BLANKS " \t\n\r\f\v"

/* Each secret word may cost a scan of the whole text, so after this many the rest is hidden. */
#define MAX_SECRET_WORDS 1000

typedef struct Masker
{
	const char *text;
	bool is_conninfo;  /* the whole text is one; else one may be inside an SQL literal */
	bool has_conninfo; /* set once a sign of a connection string has been found */
	bool odd_quotes;   /* an odd number of quotes comes before the current position */
	bool *hidden;	   /* for each byte; NULL while there is none */
} Masker;

/* Endings, so that sslpassword, odbc_pwd and oauth_client_secret count too. */
static const char *const secret_words[] = {
	"password",			"passwd",		   "pwd", "secret", "secret_key", "secret_access_key",
	"scram_client_key", "scram_server_key"};

/* Without one of these, "password = x" is taken for a comparison or an assignment. */
static const char *const conninfo_signs[] = {"host",	"dbname",	"user=",  "port=", "service",
											 "connect", "conninfo", "dblink", "://",   "options"};

static bool
starts_with(const char *text, const char *word)
{
	return pg_strncasecmp(text, word, strlen(word)) == 0;
}

static bool
is_word_char(char c)
{
	return isalnum((unsigned char) c) || c == '_' || IS_HIGHBIT_SET(c);
}

/* Whether c, which may be the final zero, can follow a literal. */
static bool
is_delimiter(char c)
{
	return strchr(BLANKS ",);:]|\"", c) != NULL;
}

static const char *
end_of(const char *text)
{
	return text + strlen(text);
}

static void
hide(Masker *masker, const char *start, const char *end)
{
	if (start >= end)
		return;
	if (masker->hidden == NULL)
		masker->hidden = palloc0(strlen(masker->text) + 1);
	memset(masker->hidden + (start - masker->text), true, end - start);
}

static const char *
skip_block_comment(const char *at)
{
	int depth = 0;

	do
	{
		int step = starts_with(at, "/*") - starts_with(at, "*/");

		depth += step;
		at += step ? 2 : 1;
	} while (depth > 0 && *at);
	return at;
}

static const char *
skip_gap(const char *at)
{
	for (;;)
	{
		at += strspn(at, BLANKS);
		if (starts_with(at, "--"))
			at += strcspn(at, "\r\n");
		else if (starts_with(at, "/*"))
			at = skip_block_comment(at);
		else
			return at;
	}
}

/* The quote that closes a literal and its continuations.  width is 2 inside another literal. */
static const char *
closing_quote(const char *at, size_t width, bool backslashes)
{
	while (*at)
	{
		size_t quotes = strspn(at, "'");
		const char *next;

		if (quotes / width % 2 == 0)
		{
			at += backslashes && at[0] == '\\' && at[1] ? 2 : Max(quotes, 1);
			continue;
		}
		next = skip_gap(at + quotes);
		if (*next != '\'')
			return at + quotes - 1 - (quotes - 1) % (2 * width);
		at = next + 1;
	}
	return at;
}

static void
mask_quoted(Masker *masker, const char *quote, bool backslashes)
{
	size_t quotes = strspn(quote, "'");
	size_t width = quotes == 2 && !is_delimiter(quote[2]) ? 2 : 1;
	const char *start = quote + width;

	/* The text may have been written with standard_conforming_strings off. */
	hide(masker, start, closing_quote(start, width, true));
	if (!backslashes)
		hide(masker, start, closing_quote(start, width, false));
}

static void
mask_dollar_quoted(Masker *masker, const char *dollar)
{
	const char *start = dollar + 1;
	const char *end;

	while (is_word_char(*start))
		start++;
	if (*start++ != '$')
		return;
	end = strstr(start, pnstrdup(dollar, start - dollar));
	hide(masker, start, end ? end : end_of(start));
}

static void
mask_literal(Masker *masker, const char *word_end)
{
	const char *at = skip_gap(word_end + (*word_end == '"'));

	/* In 'reset password' the quote closes a literal. */
	if (*word_end == '\'' && masker->odd_quotes && is_delimiter(word_end[1]))
		return;
	if (*at == '\'')
		mask_quoted(masker, at, false);
	else if (starts_with(at, "E'"))
		mask_quoted(masker, at + 1, true);
	else if (starts_with(at, "U&'"))
		mask_quoted(masker, at + 2, false);
	else if (*at == '$')
		mask_dollar_quoted(masker, at);
}

/* The value's own quotes may be doubled or escaped, by the literal around them. */
static const char *
quoted_value_end(const char *at)
{
	while (*at)
	{
		size_t quotes = strspn(at, "'");

		if (quotes > 0 && at[-1] != '\\' && is_delimiter(at[quotes]))
			break;
		at += Max(quotes, 1);
	}
	return at;
}

static const char *
bare_value_end(const Masker *masker, const char *at)
{
	const char *end = at;

	while (*end && (!isspace((unsigned char) *end) || end[-1] == '\\'))
		end++;
	return masker->is_conninfo ? end : Min(end, closing_quote(at, 1, true));
}

static bool
has_conninfo_sign(const char *text)
{
	for (; *text; text++)
		for (size_t i = 0; i < lengthof(conninfo_signs); i++)
			if ((*text | 0x20) == conninfo_signs[i][0] && starts_with(text, conninfo_signs[i]))
				return true;
	return false;
}

static void
mask_value(Masker *masker, const char *word_end)
{
	const char *at = word_end + strspn(word_end, BLANKS);

	if (*at++ != '=')
		return;
	masker->has_conninfo = masker->has_conninfo || has_conninfo_sign(masker->text);
	if (!masker->has_conninfo)
		return;
	at += strspn(at, BLANKS);
	if (starts_with(at, "\\'"))
		at++;
	if (*at == '\'')
	{
		at += strspn(at, "'");
		hide(masker, at, quoted_value_end(at));
	}
	else
		hide(masker, at, bare_value_end(masker, at));
}

/* Up to the last @, since people forget to escape the ones in a password. */
static void
mask_uri(Masker *masker, const char *authority)
{
	const char *end = authority + strcspn(authority, masker->is_conninfo ? "" : BLANKS);
	const char *colon = memchr(authority, ':', end - authority);

	if (colon == NULL)
		return;
	while (end > colon && *end != '@')
		end--;
	hide(masker, colon + 1, end);
}

static const char *
secret_word_end(const char *at)
{
	for (size_t i = 0; i < lengthof(secret_words); i++)
	{
		const char *word = secret_words[i];

		if ((at[1] | 0x20) == word[1] && starts_with(at, word) && !is_word_char(at[strlen(word)]))
			return at + strlen(word);
	}
	return NULL;
}

/* False if neither a secret word nor a URI starts there. */
static bool
mask_at(Masker *masker, const char *at)
{
	const char *word_end;

	if (*at == ':')
	{
		if (!starts_with(at, "://"))
			return false;
		mask_uri(masker, at + strlen("://"));
		return true;
	}
	word_end = secret_word_end(at);
	if (word_end == NULL)
		return false;
	mask_literal(masker, word_end);
	mask_value(masker, word_end);
	return true;
}

static void
find_secrets(Masker *masker)
{
	int words = 0;

	/* The letters are those that secret_words start with. */
	for (const char *at = masker->text; (at = strpbrk(at, "pPsS:'")) != NULL; at++)
	{
		if (*at == '\'')
			masker->odd_quotes = !masker->odd_quotes;
		else if (mask_at(masker, at) && ++words == MAX_SECRET_WORDS)
		{
			hide(masker, at, end_of(at));
			break;
		}
	}
}

static const char *
mask(const char *text, bool is_conninfo)
{
	Masker masker = {.text = text, .is_conninfo = is_conninfo, .has_conninfo = is_conninfo};
	StringInfoData out;

	if (text != NULL)
		find_secrets(&masker);
	if (masker.hidden == NULL)
		return text;

	initStringInfo(&out);
	for (size_t i = 0; text[i]; i++)
	{
		if (!masker.hidden[i])
			appendStringInfoChar(&out, text[i]);
		else if (!masker.hidden[i + 1])
			appendStringInfoString(&out, SECRET_MASK);
	}
	pfree(masker.hidden);
	return out.data;
}

const char *
ddl_mask_secrets(const char *text)
{
	return mask(text, false);
}

const char *
conninfo_mask(const char *conninfo)
{
	return mask(conninfo, true);
}
