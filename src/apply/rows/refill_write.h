/*
 * refill_write.h
 *		Putting a spool's rows into its target.
 *
 * No trigger fires, and the rows are not counted.  Neither leaves anything open.
 */
#ifndef DDLGATE_APPLY_ROWS_REFILL_WRITE_H
#define DDLGATE_APPLY_ROWS_REFILL_WRITE_H

#include "apply/rows/refill_spool.h"

/* What a statement did to a table's columns, by their numbers. */
typedef struct AlteredColumns
{
	Bitmapset *added;
	Bitmapset *changed;
} AlteredColumns;

/* Give a table that holds rows new, empty storage, whatever refers to it. */
extern void refill_empty(Applier *applier, Oid relid);

extern void refill_insert(Applier *applier, RefillSpool *spool);

/*
 * Overwrite the altered columns of the rows that the table has.  With altered NULL, overwrite every
 * column, and insert the rows that it lacks.
 */
extern void refill_merge(Applier *applier, List *spools, List *leaves,
						 const AlteredColumns *altered);

#endif
