/*
 * row_guess.c
 *		Where a row is likely to be, from where the last ones were.
 *
 * Two habits of a workload save a search of the index.  A statement that changes many rows goes in
 * the order in which they are stored, here as on the source.  And a few rows are updated again and
 * again: their old versions cannot be pruned before the commit, and the index leads through each.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/datum.h"

#include "apply/heap/row_guess.h"

static uint32
hash_key(const TupleTableSlot *row, const Bitmapset *key)
{
	uint32 hash = 0;
	int column = -1;

	while ((column = bms_next_member(key, column)) >= 0)
	{
		Form_pg_attribute attribute = TupleDescAttr(row->tts_tupleDescriptor, column - 1);
		Datum value = row->tts_values[column - 1];

		if (row->tts_isnull[column - 1])
			continue;
		hash = hash_combine(hash, attribute->attbyval
									  ? murmurhash32(DatumGetUInt32(value))
									  : datum_image_hash(value, false, attribute->attlen));
	}
	return hash;
}

bool
row_guess(RowGuesser *guesser, const TupleTableSlot *wanted, const Bitmapset *key, ItemPointer tid)
{
	const RecentRow *recent;

	guesser->key_hash = hash_key(wanted, key);
	recent = &guesser->recent[guesser->key_hash % ROW_GUESS_RECENT];
	if (recent->key_hash == guesser->key_hash && ItemPointerIsValid(&recent->tid))
	{
		*tid = recent->tid;
		return true;
	}
	*tid = guesser->last_found;
	tid->ip_posid++;
	return guesser->in_order;
}

void
row_guess_found(RowGuesser *guesser, const ItemPointerData *tid)
{
	const ItemPointerData *last = &guesser->last_found;

	guesser->in_order =
		ItemPointerGetBlockNumberNoCheck(tid) == ItemPointerGetBlockNumberNoCheck(last) &&
		tid->ip_posid == last->ip_posid + 1;
	guesser->last_found = *tid;
}

void
row_guess_moved(RowGuesser *guesser, const ItemPointerData *tid)
{
	guesser->recent[guesser->key_hash % ROW_GUESS_RECENT] = (RecentRow){guesser->key_hash, *tid};
}
