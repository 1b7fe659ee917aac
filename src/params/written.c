/*
 * written.c
 *		A text as it was written, fit to be kept.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "params/expand.h"
#include "params/lexer.h"
#include "params/written.h"
#include "util/text.h"

#define HIDDEN " ********"

static bool
starts_with_word(const char *line, const char *word)
{
	while (lexer_blank_length(line) > 0)
		line += lexer_blank_length(line);
	return pg_strncasecmp(line, word, strlen(word)) == 0 &&
		   !isalnum((unsigned char) line[strlen(word)]);
}

static const char *
find_secret_call(const char *line, List *macros)
{
	const char *folded = text_fold(line);

	foreach_ptr (const char, name, starts_with_word(line, "MACRO") ? NIL : macros)
		for (const char *found = strstr(folded, name); found != NULL;
			 found = strstr(found + 1, name))
			if (found > folded && ispunct((unsigned char) found[-1]) &&
				found[strlen(name) + strspn(found + strlen(name), " \t")] == '(')
				return line + (found - folded) + strlen(name);
	return NULL;
}

/* A column may be called "password", so the lines of a TABLE or MAP stay as they are. */
char *
params_without_secrets(const char *text)
{
	const Expansion *expansion = params_expand(text, NULL);
	StringInfo kept = makeStringInfo();
	bool names_columns = false;
	bool goes_on = false;
	bool is_in_call = false;

	for (int number = 1; *text != '\0'; number++)
	{
		size_t length = strcspn(text, "\r\n");
		char *line = pnstrdup(text, length);
		const char *call = find_secret_call(line, expansion->secret_macros);
		const char *secret =
			goes_on || bms_is_member(number, expansion->secret_lines) ? line : call;

		names_columns |= starts_with_word(line, "TABLE") || starts_with_word(line, "MAP");
		if (secret == NULL && !names_columns)
			secret = lexer_find_secret(line, length);
		names_columns &= strchr(line, ';') == NULL;
		is_in_call = (is_in_call || call != NULL) && strchr(secret, ')') == NULL;
		goes_on = secret != NULL && (is_in_call || strchr(secret, '&') != NULL ||
									 (length > 0 && secret[strspn(secret, " \t,=")] == '\0'));
		appendBinaryStringInfo(kept, line, (int) (secret ? secret - line : length));
		appendStringInfoString(kept, secret ? HIDDEN : "");
		text += length;
		length = strncmp(text, "\r\n", 2) == 0 ? 2 : *text != '\0';
		appendBinaryStringInfo(kept, text, (int) length);
		text += length;
		pfree(line);
	}
	return kept->data;
}
