/*
 * rule_store.h
 *		Rules at rest, in ddlgate.rule, and a cache of them compiled.
 *
 * Any change to ddlgate.rule or ddlgate.process calls catalog_invalidate(), by a trigger.
 * Reading takes a catalog snapshot, so it needs no privilege and works in the output plugin.
 */
#ifndef DDLGATE_STORE_RULE_STORE_H
#define DDLGATE_STORE_RULE_STORE_H

#include "params/params.h"

/* Raise the error that rule_store_replace would for this text, writing nothing. */
extern void rule_store_check(const char *process, ProcessKind kind, const char *params);

/* Parse params and replace the process's rules.  Errors give the line. */
extern void rule_store_replace(const char *process, ProcessKind kind, const char *params);
extern void rule_store_delete(const char *process);

/*
 * Add the text, which holds one parameter, after the process's rules.  Returns the id of its
 * first rule, or 0 if it is ignored.
 */
extern int64 rule_store_add(const char *process, const char *text, ParamOrigin origin);

/* Raises an error if there is no such rule, or the others need it.  Returns its process. */
extern char *rule_store_drop(int64 id);

/* Read and compile in the current memory context; NULL if there is no such process. */
extern RuleSet *rule_store_load(const char *process);

/* The same, but raises an error if there is none. */
extern RuleSet *rule_store_require(const char *process);

/* Goes up whenever the rules may have changed. */
extern uint64 rule_store_generation(void);

/*
 * Every extract's RuleSet, cached; NIL if there is none or ddlgate is not installed here.  They
 * last until the transaction ends, so a command that commits on its own must ask again.
 */
extern List *rule_store_extracts(void);

#endif
