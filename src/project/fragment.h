/*
 * fragment.h
 *		A piece of an expression as SQL, and reading it as another kind of value.
 *
 * SQL has no MISSING and no INVALID, so beside its value a piece has a second expression, its
 * state.
 */
#ifndef DDLGATE_PROJECT_FRAGMENT_H
#define DDLGATE_PROJECT_FRAGMENT_H

#include "rules/term.h"

/* A state is NULL, or one of these as an integer. */
#define STATE_MISSING "1"
#define STATE_INVALID "2"

typedef struct Fragment
{
	const char *value;
	const char *state; /* NULL if it is never MISSING or INVALID */
	Oid type;		   /* UNKNOWNOID for a string as written, and InvalidOid for a bare NULL */
	bool is_condition; /* a boolean of the language's own, which is 1 or 0 as a value */
	const Term *term;  /* that it was made of, if that is a constant or a word */
} Fragment;

/* Its state is the first that any of a list of Fragment has. */
extern Fragment *fragment_create(const char *value, Oid type, List *parts);

/* The first of two states that is set.  Either may be NULL. */
extern const char *state_either(const char *one, const char *other);
extern const char *state_of(const Fragment *fragment);

/* kind is an ARGUMENT_ of rules/functions.h. */
extern Fragment *fragment_as(const Fragment *fragment, char kind);
extern Fragment *fragment_compare(const Fragment *left, const char *symbol, const Fragment *right);

/* The first of the results whose condition holds.  There is one more result, for the rest. */
extern Fragment *fragment_choose(List *conditions, List *results);

#endif
