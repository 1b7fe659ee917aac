/*
 * row_hash.h
 *		An index in memory, for a table that has none that tells its rows apart.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_HASH_H
#define DDLGATE_APPLY_HEAP_ROW_HASH_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

typedef struct RowHash RowHash;

/* Over the given columns of the rows that are there now, in the current memory context. */
extern RowHash *row_hash_build(Relation relation, const Bitmapset *columns);

/* A row has been written since. */
extern void row_hash_add(RowHash *hash, TupleTableSlot *row);

/*
 * The places where rows like wanted have been, the latest first.  Such a place may hold another
 * row, or none.  row_hash_next() returns false after the last.
 */
extern void row_hash_start(RowHash *hash, TupleTableSlot *wanted);
extern bool row_hash_next(RowHash *hash, ItemPointer tid);

/* The place that was last returned is of no more use. */
extern void row_hash_remove(RowHash *hash);

#endif
