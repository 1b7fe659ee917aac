/*
 * ddl_apply.h
 *		Applying statements.
 *
 * Call these in a transaction, with no snapshot pushed and no subtransaction open.  A statement
 * that commits on its own (CONCURRENTLY, when applier->txn.has_changes is false) returns in another
 * transaction, so what is passed in must not live in transaction memory.  Such a statement has
 * taken effect only when that last transaction commits.
 */
#ifndef DDLGATE_APPLY_DDL_DDL_APPLY_H
#define DDLGATE_APPLY_DDL_DDL_APPLY_H

#include "apply/state/applier.h"
#include "wire/record.h"

/* Judge, run and journal a statement, under DDLERROR and skip_ddl.  True if it took effect. */
extern bool apply_record(Applier *applier, const DdlRecord *record);
extern void apply_facts(Applier *applier, const DdlFacts *facts);

/* Install the hooks that watch a running statement. */
extern void apply_init(void);

#endif
