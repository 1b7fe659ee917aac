/*
 * row_recheck.h
 *		Deferrable unique and exclusion constraints.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_RECHECK_H
#define DDLGATE_APPLY_HEAP_ROW_RECHECK_H

#include "apply/heap/row_target.h"

/* A new row may clash in these indexes, a list of OIDs: look again later. */
extern void row_recheck_later(const RowTarget *target, List *indexes, const ItemPointerData *tid);

/* Do so, before the commit and with no table open. */
extern void row_recheck_all(Applier *applier);

#endif
