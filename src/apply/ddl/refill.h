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

/* Before refill_before: the columns, as char *, that the statement drops. */
extern void refill_dropping(List *columns);

/* rewritten is a list of RewrittenTable; those whose rows this replicat does not take are left. */
extern void refill_before(Applier *applier, List *rewritten);
extern void refill_after(Applier *applier);

/* The OIDs of the target's tables that refill_before took on. */
extern List *refill_tables(void);

/* The statement ran, or never will: drop the spool. */
extern void refill_discard(void);

#endif
