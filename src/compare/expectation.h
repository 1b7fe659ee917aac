/*
 * expectation.h
 *		What the rules of both ends make of a statement of the source's.
 */
#ifndef DDLGATE_COMPARE_EXPECTATION_H
#define DDLGATE_COMPARE_EXPECTATION_H

#include "compare/comparison.h"

typedef struct Expectation
{
	const char *text;	/* as it would run here; NULL if the rules exclude it */
	const char *doubt;	/* why that cannot be told; else NULL */
	QualifiedName base; /* unless it is excluded: the object that it acts on, by its name here */
	QualifiedName name; /* and the part or sequence */
} Expectation;

/* From a list of statements, one of Expectation.  Both ends judge as of their snapshots. */
extern List *expectations_of(const Comparison *comparison, List *statements);

/* Whether either end's history has a statement that a clause kept out for its text, and that names
 * this. */
extern bool expectation_was_excluded(const Comparison *comparison, const char *name);

#endif
