/*
 * refill.h
 *		Giving a table the rows that the source's rewrite computed.
 *
 * ROW_REWRITE changes are spooled until the statement that made them runs.  refill_before and
 * refill_after go around it, in the same subtransaction, and may be repeated after its rollback.
 */
#ifndef DDLGATE_APPLY_DDL_REFILL_H
#define DDLGATE_APPLY_DDL_REFILL_H

#include "apply/state/applier.h"
#include "wire/record.h"

/*
 * rewritten is a list of RewrittenTable; those whose rows this replicat does not take are left.
 */
extern void refill_before(Applier *applier, List *rewritten, const Node *tree);

/* Of RewrittenTable: those whose rows have gone on to this database's extracts. */
extern List *refill_after(Applier *applier);

/* Install the object hook. */
extern void refill_init(void);

#endif
