/*
 * comments.c
 *		The comments in a statement.
 *
 * The server's scanner skips comments, so they are whatever lies between two of its tokens and
 * is not blank.  That settles nesting and every kind of quoting just as the server does.
 */
#include "postgres.h"

#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "nodes/pg_list.h"
#include "parser/scanner.h"
#include "parser/scansup.h"

#include "ddl/comments.h"

/* The text between two tokens. */
typedef struct Gap
{
	int start;
	int end;
} Gap;

static List *
add_if_commented(List *gaps, const char *text, int start, int end)
{
	for (int i = start; i < end; i++)
	{
		if (!scanner_isspace(text[i]))
		{
			Gap *gap = palloc(sizeof(Gap));

			*gap = (Gap){start, end};
			return lappend(gaps, gap);
		}
	}
	return gaps;
}

static List *
commented_gaps(const char *text)
{
	core_yy_extra_type extra;
	core_yyscan_t scanner;
	core_YYSTYPE value;
	YYLTYPE location;
	List *gaps = NIL;
	int token_end = 0;

	if (strstr(text, "--") == NULL && strstr(text, "/*") == NULL)
		return NIL;
	scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
	extra.escape_string_warning = false;
	while (core_yylex(&value, &location, scanner) != 0)
	{
		gaps = add_if_commented(gaps, text, token_end, location);

		/* The scanner ends the current token with a zero in its copy of the text. */
		token_end = location + (int) strlen(extra.scanbuf + location);
	}
	scanner_finish(scanner);
	return add_if_commented(gaps, text, token_end, (int) strlen(text));
}

const char *
ddl_comments(const char *text)
{
	List *gaps = commented_gaps(text);
	StringInfoData comments;
	ListCell *cell;

	initStringInfo(&comments);
	foreach (cell, gaps)
	{
		const Gap *gap = lfirst(cell);

		appendBinaryStringInfo(&comments, text + gap->start, gap->end - gap->start);
		appendStringInfoChar(&comments, '\n');
	}
	return comments.data;
}

const char *
ddl_remove_comments(const char *text)
{
	List *gaps = commented_gaps(text);
	StringInfoData code;
	ListCell *cell;
	int done = 0;

	if (gaps == NIL)
		return text;
	initStringInfo(&code);
	foreach (cell, gaps)
	{
		const Gap *gap = lfirst(cell);

		appendBinaryStringInfo(&code, text + done, gap->start - done);
		if (gap->start > 0 && text[gap->end] != '\0')
			appendStringInfoChar(&code, ' ');
		done = gap->end;
	}
	appendStringInfoString(&code, text + done);
	return code.data;
}
