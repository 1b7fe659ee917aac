/*
 * text.c
 *		Searching and replacing in the text of statements and rules.
 *
 * A rule should mean the same in every database, so UTF-8 is folded by the C library's neutral
 * locale where there is one, and not by the database's: "C" knows only ASCII, and Turkish has
 * another "i".
 */
#include "postgres.h"

#include <locale.h>
#include <wctype.h>

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "util/qualified_name.h"
#include "util/text.h"

int
name_position(const List *names, const char *name)
{
	for (int i = 0; i < list_length(names); i++)
		if (same_name(list_nth(names, i), name))
			return i;
	return -1;
}

static pg_wchar
fold_code_point(pg_wchar code)
{
	static locale_t neutral;
	static bool looked_for;

	if (!looked_for)
	{
		neutral = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t) 0);
		looked_for = true;
	}
	return neutral != (locale_t) 0 ? towlower_l(code, neutral) : towlower(code);
}

/* The few letters whose lower case has another length stay as they are. */
static void
fold_utf8(unsigned char *character, int length)
{
	unsigned char lower[MAX_MULTIBYTE_CHAR_LEN];

	if (pg_utf_mblen(character) != length)
		return;
	unicode_to_utf8(fold_code_point(utf8_to_unicode(character)), lower);
	if (pg_utf_mblen(lower) == length)
		memcpy(character, lower, length);
}

char *
text_fold(const char *text)
{
	int encoding = GetDatabaseEncoding();
	char *folded = pstrdup(text);
	int length;

	for (char *at = folded; *at != '\0'; at += length)
	{
		length = IS_HIGHBIT_SET(*at) ? pg_encoding_mblen_bounded(encoding, at) : 1;
		if (length == 1)
			*at = (char) pg_tolower((unsigned char) *at);
		else if (encoding == PG_UTF8)
			fold_utf8((unsigned char *) at, length);
	}
	return folded;
}

const char *
text_find(const char *text, const char *needle)
{
	int encoding = GetDatabaseEncoding();
	const char *found;

	/* In the EUC encodings, one character's tail and the next one's head can spell a third. */
	while ((found = strstr(text, needle)) != NULL && encoding != PG_UTF8)
	{
		while (text < found)
			text += pg_encoding_mblen_bounded(encoding, text);
		if (text == found)
			break;
	}
	return found;
}

const char *
text_replace(const char *text, const char *search, const char *replacement)
{
	char *folded = text_fold(text);
	const char *found = text_find(folded, search);
	size_t done = 0;
	StringInfoData result;

	if (found == NULL)
	{
		pfree(folded);
		return text;
	}
	initStringInfo(&result);
	for (; found != NULL; found = text_find(folded + done, search))
	{
		appendBinaryStringInfo(&result, text + done, (int) (found - folded - done));
		appendStringInfoString(&result, replacement);
		done = found - folded + strlen(search);
	}
	appendStringInfoString(&result, text + done);
	pfree(folded);
	return result.data;
}
