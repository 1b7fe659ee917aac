/*
 * row_recheck.h
 *		Deferrable unique and exclusion constraints.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_RECHECK_H
#define DDLGATE_APPLY_HEAP_ROW_RECHECK_H

#include "apply/heap/row_target.h"

/* A new row may clash in these indexes, a list of OIDs: look again at the commit. */
extern void row_recheck_later(const RowTarget *target, List *indexes, const ItemPointerData *tid);

/* Or now, with no table open. */
extern bool row_recheck_is_pending(void);
extern void row_recheck_all(void);

#endif
