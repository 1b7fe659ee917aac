/*
 * mapping.h
 *		A replicat's mapping, applied to every name in a statement.
 */
#ifndef DDLGATE_MAPPING_MAPPING_H
#define DDLGATE_MAPPING_MAPPING_H

#include "rules/rules.h"

/* The object under its target names, for the filter. */
extern DdlObject *mapping_object(const RuleSet *rules, const DdlStatement *statement,
								 const DdlObject *object);

/* The search_path that the statement runs under on the target, as a list of char *. */
extern List *mapping_search_path(const RuleSet *rules, const DdlStatement *statement);

/*
 * The text to run under that search_path.  Raises an error rather than map in part.  Names that
 * resolved to a temporary schema come out in pg_temp; the source database becomes this one.
 */
extern const char *mapping_text(const RuleSet *rules, const DdlStatement *statement);

#endif
