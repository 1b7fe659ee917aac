/*
 * row_contents.h
 *		The rows that a target table holds, its partitions' included.
 *
 * The rows that an extension's own script put in a configuration table do not count.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_CONTENTS_H
#define DDLGATE_APPLY_ROWS_ROW_CONTENTS_H

#include "apply/state/applier.h"
#include "util/wait_hook.h"

extern bool contents_exist(Oid relid);

/* Whether a table that has no partitions has any value in a column. */
extern bool contents_fill(Oid relid, AttrNumber column);

/*
 * Fires no trigger.  Readers see the rows until the transaction commits; writers wait for it.  The
 * hook is called for each row.  False if there was none.
 */
extern bool contents_delete(Oid relid, WaitHook hook);

/* Raise an error if the replicat's run_as role may not do that. */
extern void contents_require_deletable(const Applier *applier, Oid relid);

/* A table and those above it, whose rows may lie in it.  NIL for InvalidOid. */
extern List *contents_lineage(Oid relid);

/* Whether emptying either of two such tables can take rows of the other. */
extern bool contents_overlap(const List *lineage, const List *other);

#endif
