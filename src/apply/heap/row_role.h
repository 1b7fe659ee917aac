/*
 * row_role.h
 *		The role that a table's code runs as.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_ROLE_H
#define DDLGATE_APPLY_HEAP_ROW_ROLE_H

#include "apply/state/applier.h"
#include "utils/relcache.h"

/* run_as, or else the table's owner. */
extern Oid row_role_for(const Applier *applier, Relation relation);

/* Become the role, security-restricted and under its search_path.  Free if it is in effect. */
extern void row_role_enter(Applier *applier, Oid role);

/* Go back, undoing whatever settings the role's code changed. */
extern void row_role_leave(Applier *applier);

/* The search_path that a role has on connecting. */
extern const char *row_role_path(Oid role);

#endif
