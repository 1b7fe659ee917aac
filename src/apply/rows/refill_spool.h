/*
 * refill_spool.h
 *		The rows of the source's rewrite, kept on disk until their statement runs.
 */
#ifndef DDLGATE_APPLY_ROWS_REFILL_SPOOL_H
#define DDLGATE_APPLY_ROWS_REFILL_SPOOL_H

#include "apply/rows/row_table.h"
#include "storage/buffile.h"

typedef struct Spool
{
	RowTable *table; /* a copy, in the shape that the rewrite gave it */
	BufFile *file;
	int64 count;
} Spool;

extern void refill_spool_add(const RowTable *table, const WireValue *row);

/* NULL if no row came for that table. */
extern Spool *refill_spool_find(const SourceTable *table);

/* Read its rows from the first, each into the current memory context. */
extern void refill_spool_rewind(Spool *spool);
extern WireValue *refill_spool_read(Spool *spool);

/* Drop them all.  The end of the transaction does that too. */
extern void refill_spool_discard(void);

#endif
