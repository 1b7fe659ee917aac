/*
 * conflict_resolve.h
 *		COMPARECOLS and RESOLVECONFLICT.
 */
#ifndef DDLGATE_APPLY_ROWS_CONFLICT_RESOLVE_H
#define DDLGATE_APPLY_ROWS_CONFLICT_RESOLVE_H

#include "apply/rows/row_binding.h"

/* False if the change is to be discarded. */
extern bool resolve_apply(RowBinding *binding, const RowChange *change);

#endif
