/*
 * left_out.h
 *		Whether an object is one that the target was not given, under PRUNEDEPENDENCIES.
 */
#ifndef DDLGATE_PROTECT_LEFT_OUT_H
#define DDLGATE_PROTECT_LEFT_OUT_H

#include "ddl/outline.h"
#include "rules/rules.h"

/* These return the reason, or NULL if it travels. */
extern const char *left_out_object(const RuleSet *extract, Oid catalog, Oid id);

/* For any of an outline's slots from first up to end, but for the names that it creates. */
extern const char *left_out_names(const RuleSet *extract, const ResolvedNames *names,
								  const Outline *outline, int first, int end);

/* For a foreign key to a table with those rules, which may be NULL. */
extern const char *left_out_rows(const TableRules *rules, QualifiedName table);

/* The relation that a bound slot names, or InvalidOid. */
extern Oid left_out_relation(const NameSlot *slot);

#endif
