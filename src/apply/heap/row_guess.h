/*
 * row_guess.h
 *		Where a row is likely to be, from where the last ones were.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_GUESS_H
#define DDLGATE_APPLY_HEAP_ROW_GUESS_H

#include "executor/tuptable.h"
#include "nodes/bitmapset.h"

#define ROW_GUESS_RECENT 512

typedef struct RecentRow
{
	uint32 key_hash;
	ItemPointerData tid;
} RecentRow;

/* For one heap.  Starts zeroed. */
typedef struct RowGuesser
{
	uint32 key_hash; /* of the row in hand */
	ItemPointerData last_found;
	bool in_order;
	RecentRow recent[ROW_GUESS_RECENT];
} RowGuesser;

/* Take a row in hand.  False if there is no guess; a guess may hold another row, or none. */
extern bool row_guess(RowGuesser *guesser, const TupleTableSlot *wanted, const Bitmapset *key,
					  ItemPointer tid);

/* Where it was, guessed or not, and where an update then put it. */
extern void row_guess_found(RowGuesser *guesser, const ItemPointerData *tid);
extern void row_guess_moved(RowGuesser *guesser, const ItemPointerData *tid);

#endif
