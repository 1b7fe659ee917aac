/*
 * rule_changes.h
 *		Writing ddlgate.rule.
 */
#ifndef DDLGATE_STORE_RULE_CHANGES_H
#define DDLGATE_STORE_RULE_CHANGES_H

#include "params/params.h"

/* Raise the error that rule_store_replace would for this text, writing nothing. */
extern RuleSet *rule_store_check(const char *process, ProcessKind kind, const char *params);

/* Parse params and replace the process's rules.  Errors give the line. */
extern void rule_store_replace(const char *process, ProcessKind kind, const char *params);

/*
 * Add the text, which holds one parameter, after the process's rules.  Returns the id of its
 * first rule, or 0 if it is ignored.
 */
extern int64 rule_store_add(const char *process, const char *text, ParamOrigin origin);

/* Raises an error if there is no such rule, or the others need it.  Returns its process. */
extern char *rule_store_drop(int64 id);

/* Put text in place of a line of the rules, or after them all if that is NULL. */
extern void rule_store_amend(const char *process, const char *line, const char *text);

/* The text that last replaced all rules, without its passwords; NULL if none was kept. */
extern char *rule_store_written(const char *process);

#endif
