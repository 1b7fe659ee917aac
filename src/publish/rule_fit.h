/*
 * rule_fit.h
 *		Whether an extract's rules fit the tables that are there.
 */
#ifndef DDLGATE_PUBLISH_RULE_FIT_H
#define DDLGATE_PUBLISH_RULE_FIT_H

#include "rules/rules.h"

typedef struct Misfit
{
	const char *table;
	const char *problem;
	const char *place; /* NULL for a stored rule */
	int sqlstate;	   /* ERRCODE_UNDEFINED_COLUMN or ERRCODE_WARNING if it may be meant */
} Misfit;

static inline bool
misfit_is_error(const Misfit *misfit)
{
	return misfit->sqlstate != ERRCODE_UNDEFINED_COLUMN && misfit->sqlstate != ERRCODE_WARNING;
}

/* Of Misfit. */
extern List *rules_misfits(const RuleSet *extract);

/* For a user's text: raise an error for an expression that cannot work, and warn of the rest. */
extern void rules_check_fit(const char *extract, const char *text);

#endif
