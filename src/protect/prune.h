/*
 * prune.h
 *		Taking out of a statement what an extract must not send, or its target could not run.
 */
#ifndef DDLGATE_PROTECT_PRUNE_H
#define DDLGATE_PROTECT_PRUNE_H

#include "mapping/judge.h"

/*
 * Excludes objects of the verdict, and adds an excluded one for each part that it cuts.  Returns
 * the statement to send in place of the judged one, or NULL.  The catalogs must be this database's,
 * before or after the statement.
 */
extern const DdlStatement *prune_statement(const RuleSet *extract, Verdict *verdict);

/* The protection of the table that a statement acts on.  Never NULL. */
extern const TableRules *prune_rules_of(const RuleSet *extract, const DdlStatement *statement);

#endif
