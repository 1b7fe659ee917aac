/*
 * protection.h
 *		What an extract holds back of a table, whichever of its ancestors the rules name.
 *
 * All of it works under a historic snapshot too, and takes no lock on the table.
 */
#ifndef DDLGATE_PROTECT_PROTECTION_H
#define DDLGATE_PROTECT_PROTECTION_H

#include "rules/row_rules.h"

/* The OIDs of the tables that it is a partition or a child of. */
extern List *protection_parents(Oid relid);

/* The lines for a name and for those parents' lineages, as one.  Never NULL. */
extern TableRules *protection_under(const RuleSet *extract, const SourceTable *table,
									List *parents);

/* rules_for_table() with that protection.  Columns generated from hidden ones are withheld too. */
extern TableRules *protection_of(const RuleSet *extract, Oid relid);

#endif
