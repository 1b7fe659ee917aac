/*
 * tokens.h
 *		A statement as the server's scanner reads it, and edits to runs of its tokens.
 */
#ifndef DDLGATE_DDL_TOKENS_H
#define DDLGATE_DDL_TOKENS_H

#include "nodes/pg_list.h"

typedef enum SqlTokenKind
{
	SQL_IDENTIFIER,
	SQL_KEYWORD,
	SQL_STRING,
	SQL_SYMBOL /* punctuation, an operator or a number */
} SqlTokenKind;

typedef struct SqlToken
{
	SqlTokenKind kind;
	const char *value; /* folded and unquoted, as the parser gets it */
	int start;
	int end;
} SqlToken;

typedef struct SqlTokens
{
	const char *text;
	int count;
	SqlToken *items;
} SqlTokens;

/* Puts other text in place of the bytes from start up to end. */
typedef struct TextEdit
{
	int start;
	int end;
	const char *text;
} TextEdit;

extern SqlTokens *tokens_scan(const char *text);

/* Whether there is a token at the index, and it is that lower-case keyword or that symbol. */
extern bool tokens_match(const SqlTokens *tokens, int index, const char *value);

/* The index of the token that starts at a byte offset, or -1. */
extern int tokens_at(const SqlTokens *tokens, int offset);

/* The index of the parenthesis that pairs with the one at index, in either direction. */
extern int tokens_partner(const SqlTokens *tokens, int index);

/* Edits may be added in any order.  Of several that start at one byte, one is made. */
extern List *edits_add(List *edits, int start, int end, const char *text);
extern char *edits_apply(const char *text, List *edits);

/* As ddl_parse, but NULL if the grammar refuses the text. */
extern Node *ddl_try_parse(const char *text);

#endif
