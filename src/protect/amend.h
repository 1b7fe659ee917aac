/*
 * amend.h                 Changing an extract's rules for one table, within a user's statement.
 * Each change gets a NOTICE.
 */
#ifndef DDLGATE_PROTECT_AMEND_H
#define DDLGATE_PROTECT_AMEND_H

#include "rules/rules.h"

/* Of char *: those that hold anything back.  They go by name, as each change replaces the rules. */
extern List *amend_guarding_extracts(void);

/* An extract's rules as they are now. */
extern const RuleSet *amend_rules_of(const char *extract);

/* See that a table, with those parents' OIDs, is held back at least as the wanted rules say. */
extern void amend_restrict(const char *extract, const SourceTable *table, List *parents,
						   const TableRules *wanted, const char *reason);
extern void amend_exclude(const char *extract, const SourceTable *table, const char *reason);

extern void amend_rename_column(const char *extract, Oid relid, const char *from, const char *to);

/* Give a schema the protecting wildcard lines of another. */
extern void amend_copy_wildcards(const char *extract, const char *from, const char *to);

/* Rules go on naming a column, or a table by its label, that was renamed.  That is no mistake. */
extern void amend_note_former(const char *extract, const char *name);
extern bool amend_is_former(const char *extract, const char *name);

#endif
