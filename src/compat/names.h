/*
 * names.h
 *		What differs between versions in parse trees and in the search_path.
 */
#ifndef DDLGATE_COMPAT_NAMES_H
#define DDLGATE_COMPAT_NAMES_H

#include "catalog/namespace.h"
#include "nodes/parsenodes.h"

#if PG_VERSION_NUM < 170000
#define SearchPathMatcher OverrideSearchPath
#define GetSearchPathMatcher GetOverrideSearchPath
#endif

/* Where ALTER TABLE ... ALTER CONSTRAINT keeps the constraint's name. */
static inline char **
altered_constraint_name(AlterTableCmd *command)
{
#if PG_VERSION_NUM >= 180000
	return &castNode(ATAlterConstraint, command->def)->conname;
#else
	return &castNode(Constraint, command->def)->conname;
#endif
}

#endif
