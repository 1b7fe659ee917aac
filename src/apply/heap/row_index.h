/*
 * row_index.h
 *		Giving a row that has been stored its index entries.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_INDEX_H
#define DDLGATE_APPLY_HEAP_ROW_INDEX_H

#include "apply/heap/row_target.h"

/* old is the version that it replaces, or NULL. */
extern void row_index_add(RowTarget *target, TupleTableSlot *old, TupleTableSlot *row,
						  bool only_summarizing);

#endif
