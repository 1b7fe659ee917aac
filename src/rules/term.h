/*
 * term.h
 *		An expression of WHERE, FILTER or COLMAP, as it was written.
 */
#ifndef DDLGATE_RULES_TERM_H
#define DDLGATE_RULES_TERM_H

#include "nodes/pg_list.h"

typedef enum TermKind
{
	TERM_COLUMN,
	TERM_STRING,
	TERM_NUMBER,
	TERM_WORD, /* a keyword among a function's arguments, or @NULL, @PRESENT or @ABSENT */
	TERM_CALL,
	TERM_OPERATOR
} TermKind;

typedef struct Term
{
	TermKind kind;
	const char *text; /* a function's name has no "@".  It and a word are in upper case */
	List *arguments;  /* of Term */
} Term;

extern Term *term_create(TermKind kind, const char *text, List *arguments);
extern bool term_is(const Term *term, TermKind kind, const char *text);
extern bool term_equals(const Term *one, const Term *other);

/* Of char *: the columns that it reads, each once. */
extern List *term_columns(const Term *term);

extern bool term_calls(const Term *term, const char *function);

/* Whether it tells a change's old values from its new ones. */
extern bool term_reads_images(const Term *term);

/* A copy that reads one column in place of another. */
extern const Term *term_renamed(const Term *term, const char *from, const char *to);

/* The raw tree of @SQL's text.  Raises an error unless that is one expression. */
extern Node *term_parse_sql(const char *sql);

/* That text with other text, or NULL for no change, in place of each column. */
typedef const char *(*ColumnSpeller)(const char *column, void *argument);
extern char *term_spell_sql(const char *sql, ColumnSpeller spell, void *argument);

#endif
