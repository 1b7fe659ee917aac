/*
 * expand.h
 *		Macros, OBEY and INCLUDE.
 */
#ifndef DDLGATE_PARAMS_EXPAND_H
#define DDLGATE_PARAMS_EXPAND_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

typedef struct Expansion
{
	char *text;
	List *marks;			 /* where its lines came from */
	List *secret_macros;	 /* of char *: those whose calls have put a password in it */
	Bitmapset *secret_lines; /* of the text as written: the bodies of macros that are passwords */
} Expansion;

/* A problem of a text.  The message starts with its place, if it has one. */
typedef struct Problem
{
	int level; /* ERROR, WARNING or NOTICE */
	const char *message;
	const char *hint;
} Problem;

/* With problems, those that leave the rest readable are added to that list and not raised. */
extern Expansion *params_expand(const char *text, List **problems);

/* "line 4" of the text as written, with the file and macro if the expansion's line is from one. */
extern char *expansion_place(const Expansion *expansion, int line);

#endif
