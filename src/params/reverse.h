/*
 * reverse.h
 *		The parameters of a link that runs the other way.
 */
#ifndef DDLGATE_PARAMS_REVERSE_H
#define DDLGATE_PARAMS_REVERSE_H

#include "rules/rules.h"

typedef struct Reversal
{
	char *extract;	/* for the target */
	char *replicat; /* for the source */
	List *problems; /* of char *: why they would not do */
} Reversal;

/* Each rule set must have been read with the name of its own database. */
extern Reversal rules_reverse(const RuleSet *extract, const RuleSet *replicat);

/* A parameter that keeps one table from an extract. */
extern char *params_table_exclusion(QualifiedName table);

#endif
