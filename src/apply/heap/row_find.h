/*
 * row_find.h
 *		Finding the row that a change is for, in a table that holds rows.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_FIND_H
#define DDLGATE_APPLY_HEAP_ROW_FIND_H

#include "apply/heap/row_target.h"

/* What tells rows apart.  The sets hold column numbers. */
typedef struct RowKey
{
	Bitmapset *columns;
	Bitmapset *literals; /* filled by COLMAP: they count unless the columns alone are unique */
	bool whole_row;		 /* there is no key, so rows may be identical */
	bool waits;			 /* for a transaction that is writing a row with the key */
	const char *lacks;	 /* a key column that the target does not get, so no search can be made */
} RowKey;

typedef struct RowFinder RowFinder;

/*
 * In the current memory context, with the target's role in effect.  It passes over rows that were
 * written in the command spent_since or later, unless that is InvalidCommandId.
 */
extern RowFinder *row_finder_create(RowTarget *target, const RowKey *key, CommandId spent_since);
extern void row_finder_close(RowFinder *finder);

/* Whether it searches by an index in which no two rows can be alike. */
extern bool row_finder_identifies(const RowFinder *finder);

/* That index's name; NULL if it has none. */
extern const char *row_finder_index_name(const RowFinder *finder);

/*
 * The stored row whose key is wanted's, or NULL.  A quick search can miss a row, so a thorough one
 * must follow before the row counts as missing.  The caller clears the slot when done with it.
 */
extern TupleTableSlot *row_find(RowFinder *finder, TupleTableSlot *wanted, bool thorough);

/* The row that was last found has been updated, and is now there. */
extern void row_finder_moved(RowFinder *finder, const ItemPointerData *tid);

#endif
