/*
 * checks.h
 *		Constraints that only the source can judge.
 *
 * A row that the source lawfully holds may fail a constraint that is NOT VALID, or that depends on
 * the clock, the role or other rows.  The source lists such constraints with each table, and the
 * target waives its own like ones.  Those that only the target has are enforced.
 */
#ifndef DDLGATE_PUBLISH_CHECKS_H
#define DDLGATE_PUBLISH_CHECKS_H

#include "utils/relcache.h"

/* On the source, for WireTable.checks: those of a table, and of the domains in its columns. */
extern List *checks_list(Relation table);

/*
 * On the target: the names of the constraints of a table or else a domain that
 * are not to be enforced.  old_rows says that the rows may be older than a NOT VALID constraint.
 */
extern List *checks_waived(Oid table, Oid domain, List *source_checks, bool old_rows);

#endif
