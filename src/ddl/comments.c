/*
 * comments.c
 *		The comments in a statement.
 *
 * The server's scanner skips comments, so they are whatever lies between two of its tokens and
 * is not blank.  That settles nesting and every kind of quoting just as the server does.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "parser/scansup.h"

#include "ddl/comments.h"
#include "ddl/tokens.h"

static bool
is_blank(const char *text, int start, int end)
{
	while (start < end && scanner_isspace(text[start]))
		start++;
	return start == end;
}

/* An edit for each stretch between tokens that holds a comment, which removes it. */
static List *
find_comments(const char *text)
{
	int length = (int) strlen(text);
	const SqlTokens *tokens;
	List *edits = NIL;

	if (strstr(text, "--") == NULL && strstr(text, "/*") == NULL)
		return NIL;
	tokens = tokens_scan(text);
	for (int i = 0; i <= tokens->count; i++)
	{
		int start = i > 0 ? tokens->items[i - 1].end : 0;
		int end = i < tokens->count ? tokens->items[i].start : length;

		if (!is_blank(text, start, end))
			edits = edits_add(edits, start, end, start > 0 && end < length ? " " : "");
	}
	return edits;
}

const char *
ddl_comments(const char *text)
{
	List *edits = find_comments(text);
	StringInfoData comments;

	initStringInfo(&comments);
	foreach_ptr (const TextEdit, edit, edits)
	{
		appendBinaryStringInfo(&comments, text + edit->start, edit->end - edit->start);
		appendStringInfoChar(&comments, '\n');
	}
	return comments.data;
}

const char *
ddl_remove_comments(const char *text)
{
	List *edits = find_comments(text);

	return edits != NIL ? edits_apply(text, edits) : text;
}
