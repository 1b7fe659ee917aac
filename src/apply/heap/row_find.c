/*
 * row_find.c
 *		Finding the row that a change is for, in a table that holds rows.
 *
 * The best B-tree index narrows the search, and the rest of the key is compared byte for byte: many
 * types have no equality, and equal values such as 1.0 and 1.00 may stand for different rows.
 * Without an index, a scan goes on from where the last one stopped, so changes that come in the
 * table's own order cost one pass between them.
 *
 * A quick search takes no snapshot and no lock, and keeps its scan for the next.  It can miss a row
 * that someone is updating, or whose value is the same but stored differently.  A thorough search
 * takes a snapshot, and compares as text where the bytes differ.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_find.h"
#include "apply/heap/row_guess.h"
#include "apply/heap/row_role.h"
#include "apply/heap/row_write.h"
#include "util/compat.h"

/* What an index can do for a key. */
typedef struct IndexFit
{
	Relation index;
	int ncolumns;	 /* its leading columns that are in the key */
	bool identifies; /* they are all its columns, and no two rows can share them */
} IndexFit;

struct RowFinder
{
	RowTarget *target;
	MemoryContext context;
	IndexFit fit;
	ScanKey scan_keys;
	Bitmapset *compared; /* the columns that the index does not settle */
	Bitmapset *key;		 /* those and the index's */
	CommandId spent_since;
	RowGuesser *guesser; /* or NULL */

	TupleTableSlot *found;
	IndexScanDesc index_scan; /* at most one of these is open */
	TableScanDesc table_scan;
};

static IndexFit
fit_of(Relation index, const IndexInfo *info, TupleDesc table, const Bitmapset *columns)
{
	IndexFit fit = {.index = index};
	bool nullable = false;

	if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid ||
		info->ii_Predicate != NIL)
		return fit;
	for (; fit.ncolumns < info->ii_NumIndexKeyAttrs; fit.ncolumns++)
	{
		AttrNumber column = info->ii_IndexAttrNumbers[fit.ncolumns];

		if (column <= 0 || !bms_is_member(column, columns))
			return fit;
		nullable |= !TupleDescAttr(table, column - 1)->attnotnull;
	}
	fit.identifies = info->ii_Unique && index->rd_index->indimmediate &&
					 (!nullable || info->ii_NullsNotDistinct);
	return fit;
}

static int
merit(const IndexFit *fit)
{
	const FormData_pg_index *index = fit->index->rd_index;

	if (fit->identifies)
		return 3 * INDEX_MAX_KEYS + 2 * index->indisreplident + index->indisprimary;
	if (index->indisunique && fit->ncolumns == index->indnkeyatts)
		return 2 * INDEX_MAX_KEYS;
	return fit->ncolumns;
}

/* Its index is NULL if none is of use. */
static IndexFit
best_fit(const RowTarget *target, const Bitmapset *columns)
{
	const ResultRelInfo *result = target->result;
	IndexFit best = {0};

	for (int i = 0; i < result->ri_NumIndices; i++)
	{
		IndexFit fit = fit_of(result->ri_IndexRelationDescs[i], result->ri_IndexRelationInfo[i],
							  target->columns, columns);

		if (fit.ncolumns > 0 && (best.index == NULL || merit(&fit) > merit(&best)))
			best = fit;
	}
	return best;
}

static ScanKey
equality_keys(const IndexFit *fit)
{
	Relation index = fit->index;
	ScanKey keys = palloc(fit->ncolumns * sizeof(ScanKeyData));

	for (int i = 0; i < fit->ncolumns; i++)
	{
		Oid type = index->rd_opcintype[i];
		Oid equals = get_opfamily_member(index->rd_opfamily[i], type, type, BTEqualStrategyNumber);

		ScanKeyEntryInitialize(&keys[i], 0, (AttrNumber) (i + 1), BTEqualStrategyNumber, InvalidOid,
							   index->rd_indcollation[i], get_opcode(equals), (Datum) 0);
	}
	return keys;
}

RowFinder *
row_finder_create(RowTarget *target, const RowKey *key, CommandId spent_since)
{
	RowFinder *finder = palloc0(sizeof(RowFinder));
	Bitmapset *indexed = NULL;

	finder->target = target;
	finder->context = CurrentMemoryContext;
	finder->spent_since = spent_since;
	finder->found =
		MakeSingleTupleTableSlot(target->columns, table_slot_callbacks(target->relation));
	finder->compared = bms_copy(key->columns);
	finder->fit = best_fit(target, finder->compared);
	if (!finder->fit.identifies && !bms_is_empty(key->literals))
	{
		finder->compared = bms_add_members(finder->compared, key->literals);
		finder->fit = best_fit(target, finder->compared);
	}
	finder->scan_keys = equality_keys(&finder->fit);

	/* With a key of the target's own, the other columns need not be what the source had. */
	if (finder->fit.identifies && key->whole_row)
		finder->compared = NULL;
	for (int i = 0; i < finder->fit.ncolumns; i++)
		indexed = bms_add_member(indexed, finder->fit.index->rd_index->indkey.values[i]);
	finder->key = bms_union(finder->compared, indexed);
	if (!key->whole_row)
		finder->compared = bms_del_members(finder->compared, indexed);

	/* Only a heap can be asked for a place where there may be no row. */
	if (finder->fit.index != NULL && TTS_IS_BUFFERTUPLE(finder->found))
		finder->guesser = palloc0(sizeof(RowGuesser));
	return finder;
}

bool
row_finder_identifies(const RowFinder *finder)
{
	return finder->fit.identifies;
}

static void
end_scan(RowFinder *finder)
{
	if (finder->index_scan != NULL)
		index_endscan(finder->index_scan);
	if (finder->table_scan != NULL)
		table_endscan(finder->table_scan);
	finder->index_scan = NULL;
	finder->table_scan = NULL;
}

void
row_finder_close(RowFinder *finder)
{
	end_scan(finder);
	ExecClearTuple(finder->found);
}

static bool
same_text(Oid type, Datum a, Datum b)
{
	Oid output;
	bool varlena;

	getTypeOutputInfo(type, &output, &varlena);
	return strcmp(OidOutputFunctionCall(output, a), OidOutputFunctionCall(output, b)) == 0;
}

static bool
same_value(const RowFinder *finder, int column, TupleTableSlot *wanted, bool thorough)
{
	Form_pg_attribute attribute = TupleDescAttr(finder->target->columns, column - 1);
	Datum value = wanted->tts_values[column - 1];
	bool isnull;
	Datum stored = slot_getattr(finder->found, column, &isnull);

	if (isnull || wanted->tts_isnull[column - 1])
		return isnull == wanted->tts_isnull[column - 1];
	if (attribute->attbyval ? datumIsEqual(stored, value, true, attribute->attlen)
							: datum_image_eq(stored, value, false, attribute->attlen))
		return true;
	return thorough && same_text(attribute->atttypid, stored, value);
}

static bool
is_wanted(const RowFinder *finder, const Bitmapset *columns, TupleTableSlot *wanted, bool thorough)
{
	EState *estate = finder->target->estate;
	MemoryContext caller;
	int column = -1;

	CHECK_FOR_INTERRUPTS();
	if (finder->spent_since != InvalidCommandId &&
		row_written_since(finder->found, finder->spent_since))
		return false;
	if (bms_is_empty(columns))
		return true;

	ResetPerTupleExprContext(estate);
	caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
	do
		column = bms_next_member(columns, column);
	while (column >= 0 && same_value(finder, column, wanted, thorough));
	MemoryContextSwitchTo(caller);
	return column < 0;
}

static bool
search_index(RowFinder *finder, TupleTableSlot *wanted, Snapshot snapshot, bool thorough)
{
	const IndexFit *fit = &finder->fit;
	bool found = false;

	if (finder->index_scan == NULL)
		finder->index_scan =
			compat_index_beginscan(finder->target->relation, fit->index, snapshot, fit->ncolumns);
	for (int i = 0; i < fit->ncolumns; i++)
	{
		int column = fit->index->rd_index->indkey.values[i] - 1;

		finder->scan_keys[i].sk_argument = wanted->tts_values[column];
		finder->scan_keys[i].sk_flags = wanted->tts_isnull[column] ? SK_ISNULL | SK_SEARCHNULL : 0;
	}
	index_rescan(finder->index_scan, finder->scan_keys, fit->ncolumns, NULL, 0);
	while (!found && index_getnext_slot(finder->index_scan, ForwardScanDirection, finder->found))
		found = is_wanted(finder, finder->compared, wanted, thorough);

	/* Give up its pins, which hold up vacuum and pruning. */
	index_rescan(finder->index_scan, NULL, fit->ncolumns, NULL, 0);
	return found;
}

static bool
scan_to_end(RowFinder *finder, TupleTableSlot *wanted, bool thorough)
{
	while (table_scan_getnextslot(finder->table_scan, ForwardScanDirection, finder->found))
	{
		if (is_wanted(finder, finder->compared, wanted, thorough))
			return true;
	}
	end_scan(finder);
	return false;
}

static bool
search_table(RowFinder *finder, TupleTableSlot *wanted, Snapshot snapshot, bool thorough)
{
	if (finder->table_scan != NULL && scan_to_end(finder, wanted, thorough))
		return true;
	finder->table_scan =
		table_beginscan_strat(finder->target->relation, snapshot, 0, NULL, false, false);
	return scan_to_end(finder, wanted, thorough);
}

static bool
search(RowFinder *finder, TupleTableSlot *wanted, Snapshot snapshot, bool thorough)
{
	MemoryContext caller = MemoryContextSwitchTo(finder->context);
	bool found = finder->fit.index != NULL ? search_index(finder, wanted, snapshot, thorough)
										   : search_table(finder, wanted, snapshot, thorough);

	MemoryContextSwitchTo(caller);
	return found;
}

static bool
search_thoroughly(RowFinder *finder, TupleTableSlot *wanted)
{
	Snapshot snapshot;
	bool found;

	end_scan(finder);
	CommandCounterIncrement();
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	found = search(finder, wanted, snapshot, true);

	/* The row must not go with the scan. */
	if (found)
	{
		ItemPointerData tid = finder->found->tts_tid;

		found =
			table_tuple_fetch_row_version(finder->target->relation, &tid, snapshot, finder->found);
	}
	end_scan(finder);
	UnregisterSnapshot(snapshot);
	return found;
}

static bool
try_guess(RowFinder *finder, TupleTableSlot *wanted)
{
	ItemPointerData tid;

	if (!row_guess(finder->guesser, wanted, finder->key, &tid))
		return false;
	if (table_tuple_fetch_row_version(finder->target->relation, &tid, SnapshotSelf,
									  finder->found) &&
		is_wanted(finder, finder->key, wanted, false))
		return true;
	ExecClearTuple(finder->found);
	return false;
}

static bool
search_quickly(RowFinder *finder, TupleTableSlot *wanted)
{
	if (finder->guesser == NULL)
		return search(finder, wanted, SnapshotSelf, false);
	if (!try_guess(finder, wanted) && !search(finder, wanted, SnapshotSelf, false))
		return false;
	row_guess_found(finder->guesser, &finder->found->tts_tid);
	return true;
}

void
row_finder_moved(RowFinder *finder, const ItemPointerData *tid)
{
	if (finder->guesser != NULL)
		row_guess_moved(finder->guesser, tid);
}

TupleTableSlot *
row_find(RowFinder *finder, TupleTableSlot *wanted, bool thorough)
{
	row_flush(finder->target);
	row_role_enter(finder->target->role);
	if (thorough ? search_thoroughly(finder, wanted) : search_quickly(finder, wanted))
		return finder->found;
	ExecClearTuple(finder->found);
	return NULL;
}
