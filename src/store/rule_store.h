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

/* Read and compile in the current memory context; NULL if there is no such process. */
extern RuleSet *rule_store_load(const char *process);

/* The same, but raises an error if there is none. */
extern RuleSet *rule_store_require(const char *process);

/* That error. */
extern void process_report_missing(const char *name) __attribute__((noreturn));

/*
 * Every extract's RuleSet, cached; NIL if there is none or ddlgate is not installed here.  They
 * last until the transaction ends, so a command that commits on its own must ask again.
 */
extern List *rule_store_extracts(void);

#endif
