/*
 * conflict_latest.h
 *		AUTOCDR: the latest change of a key wins.
 */
#ifndef DDLGATE_APPLY_ROWS_CONFLICT_LATEST_H
#define DDLGATE_APPLY_ROWS_CONFLICT_LATEST_H

#include "apply/rows/row_binding.h"

extern void latest_apply(RowBinding *binding, const RowChange *change);

/* Before a replicat empties a table, which is locked. */
extern void latest_truncate(Applier *applier, Oid relid);

#endif
