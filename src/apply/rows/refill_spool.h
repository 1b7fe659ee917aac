/*
 * refill_spool.h
 *		The rows of the source's rewrite, kept on disk until their statement runs.
 */
#ifndef DDLGATE_APPLY_ROWS_REFILL_SPOOL_H
#define DDLGATE_APPLY_ROWS_REFILL_SPOOL_H

#include "apply/rows/row_table.h"
#include "util/spool.h"

typedef struct RefillSpool
{
	RowTable *table; /* a copy, with the columns that the rewrite gave it */
	BufFile *file;
	int64 count;
} RefillSpool;

extern void refill_spool_add(Applier *applier, const RowTable *table, const RowChange *change);

/* NULL if no row came for that table. */
extern RefillSpool *refill_spool_find(const Applier *applier, const SourceTable *table);

/* The next row, after spool_rewind().  It lasts as one from wire_get_change() does. */
extern const WireValue *refill_spool_read(RefillSpool *spool);

/* Drop them all.  A rollback does that too. */
extern void refill_spool_discard(Applier *applier);

#endif
