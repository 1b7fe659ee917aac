/*
 * row_find.c
 *		Finding the row that a change is for, in a table that holds rows.
 *
 * The best B-tree index narrows the search, and the rest of the key is compared byte for byte: many
 * types have no equality, and equal values such as 1.0 and 1.00 may stand for different rows.
 * Without an index, a scan goes on from where the last one stopped, so changes that come in the
 * table's own order cost one pass between them.  Once searches have cost more than hashing the
 * table would, it is hashed.
 *
 * A quick search takes no snapshot and no lock, and keeps its scan for the next.  It can miss a row
 * that someone is updating, or whose value is the same but stored differently.  A thorough search
 * takes a snapshot, and compares as text where the bytes differ.
 *
 * A regclass or the like whose object is gone is a bare OID, and each end has its own.  So as a
 * last resort, any two such numbers match.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "apply/heap/row_find.h"
#include "apply/heap/row_guess.h"
#include "apply/heap/row_hash.h"
#include "apply/heap/row_role.h"
#include "apply/heap/row_write.h"
#include "util/compat.h"
#include "util/types.h"
#include "util/value_text.h"

/* Searches that have passed over this many rows for each block have cost more than a hash. */
#define ROWS_WORTH_A_HASH 300

/* The OID of an object that is not built in has at least so many. */
#define OID_DIGITS 5

typedef enum Likeness
{
	SAME_BYTES,
	SAME_TEXT,
	SAME_BUT_FOR_OIDS
} Likeness;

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
	bool has_duplicates; /* rows may be alike in the whole key */
	RowGuesser *guesser; /* or NULL */
	RowHash *hash;		 /* or NULL */
	int64 passed_over;	 /* rows that searches have looked at in vain */
	int64 worth_a_hash;	 /* when passed_over gets here, a hash is considered */

	bool waits;
	SnapshotData dirty;

	TupleTableSlot *found;
	IndexScanDesc index_scan; /* at most one of these is open */
	TableScanDesc table_scan;
};

/* The server indexes any array or composite, and fails only when it compares unordered parts. */
static bool
can_compare(Relation index, int position, Oid type)
{
	Oid compared = index->rd_opcintype[position];

	return (compared != ANYARRAYOID && compared != RECORDOID) ||
		   OidIsValid(lookup_type_cache(type, TYPECACHE_CMP_PROC)->cmp_proc);
}

static IndexFit
fit_of(Relation index, const IndexInfo *info, Relation table, const Bitmapset *columns)
{
	IndexFit fit = {.index = index};
	bool nullable = false;

	if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid ||
		info->ii_Predicate != NIL)
		return fit;
	for (; fit.ncolumns < info->ii_NumIndexKeyAttrs; fit.ncolumns++)
	{
		AttrNumber column = info->ii_IndexAttrNumbers[fit.ncolumns];

		if (column <= 0 || !bms_is_member(column, columns) ||
			!can_compare(index, fit.ncolumns, TupleDescAttr(table->rd_att, column - 1)->atttypid))
			return fit;
		nullable |= !TupleDescAttr(table->rd_att, column - 1)->attnotnull ||
					compat_not_null_is_unvalidated(table, column);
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
							  target->relation, columns);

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
	finder->waits = key->waits;
	InitDirtySnapshot(finder->dirty);

	finder->worth_a_hash = ROWS_WORTH_A_HASH;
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
	finder->has_duplicates = key->whole_row && !finder->fit.identifies;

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

const char *
row_finder_index_name(const RowFinder *finder)
{
	return finder->fit.index != NULL ? RelationGetRelationName(finder->fit.index) : NULL;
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
same_but_for_oids(const char *a, const char *b)
{
	bool in_name = false;

	for (;;)
	{
		size_t a_digits = in_name ? 0 : strspn(a, "0123456789");
		size_t b_digits = in_name ? 0 : strspn(b, "0123456789");

		if (a_digits >= OID_DIGITS && b_digits >= OID_DIGITS)
		{
			a += a_digits;
			b += b_digits;
		}
		if (*a != *b || *a == '\0')
			return *a == *b;
		in_name = isalnum((unsigned char) *a) || *a == '_' || *a == '.';
		a++;
		b++;
	}
}

static bool
same_text(Oid type, Datum a, Datum b, Likeness likeness)
{
	Oid output;
	bool varlena;
	const char *a_text;
	const char *b_text;

	getTypeOutputInfo(type, &output, &varlena);
	a_text = OidOutputFunctionCall(output, a);
	b_text = OidOutputFunctionCall(output, b);
	return strcmp(a_text, b_text) == 0 ||
		   (likeness == SAME_BUT_FOR_OIDS && type_holds_object(type) &&
			same_but_for_oids(a_text, b_text));
}

static bool
same_value(const RowFinder *finder, int column, TupleTableSlot *wanted, Likeness likeness)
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
	return likeness != SAME_BYTES && same_text(attribute->atttypid, stored, value, likeness);
}

static bool
is_spent(const RowFinder *finder)
{
	return finder->spent_since != InvalidCommandId &&
		   row_written_since(finder->found, finder->spent_since);
}

static bool
is_wanted(RowFinder *finder, const Bitmapset *columns, TupleTableSlot *wanted, Likeness likeness)
{
	EState *estate = finder->target->estate;
	MemoryContext caller;
	int column = -1;

	CHECK_FOR_INTERRUPTS();
	if (is_spent(finder))
	{
		finder->passed_over++;
		return false;
	}
	if (bms_is_empty(columns))
		return true;

	ResetPerTupleExprContext(estate);
	caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
	do
		column = bms_next_member(columns, column);
	while (column >= 0 && same_value(finder, column, wanted, likeness));
	MemoryContextSwitchTo(caller);
	finder->passed_over += column >= 0;
	return column < 0;
}

static bool
search_index(RowFinder *finder, TupleTableSlot *wanted, Snapshot snapshot, Likeness likeness)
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
		found = is_wanted(finder, finder->compared, wanted, likeness);

	/* Give up its pins, which hold up vacuum and pruning. */
	index_rescan(finder->index_scan, NULL, fit->ncolumns, NULL, 0);
	return found;
}

static bool
scan_to_end(RowFinder *finder, TupleTableSlot *wanted, Likeness likeness)
{
	while (table_scan_getnextslot(finder->table_scan, ForwardScanDirection, finder->found))
	{
		if (is_wanted(finder, finder->key, wanted, likeness))
			return true;
	}
	end_scan(finder);
	return false;
}

static bool
search_table(RowFinder *finder, TupleTableSlot *wanted, Snapshot snapshot, Likeness likeness)
{
	if (finder->table_scan != NULL && scan_to_end(finder, wanted, likeness))
		return true;
	finder->table_scan =
		table_beginscan_strat(finder->target->relation, snapshot, 0, NULL, false, false);
	return scan_to_end(finder, wanted, likeness);
}

/* The server leaves an index as it is when a composite loses an attribute that it was sorted by. */
static bool
may_be_out_of_order(const RowFinder *finder)
{
	for (int i = 0; i < finder->fit.ncolumns; i++)
	{
		int column = finder->fit.index->rd_index->indkey.values[i] - 1;

		foreach_oid (part, type_parts(TupleDescAttr(finder->target->columns, column)->atttypid))
			if (get_typtype(part) == TYPTYPE_COMPOSITE)
				return true;
	}
	return false;
}

static bool
search(RowFinder *finder, TupleTableSlot *wanted, Snapshot snapshot, Likeness likeness)
{
	MemoryContext caller = MemoryContextSwitchTo(finder->context);
	bool found = finder->fit.index != NULL && likeness != SAME_BUT_FOR_OIDS
					 ? search_index(finder, wanted, snapshot, likeness)
					 : search_table(finder, wanted, snapshot, likeness);

	if (!found && likeness == SAME_TEXT && may_be_out_of_order(finder))
		found = search_table(finder, wanted, snapshot, likeness);
	MemoryContextSwitchTo(caller);
	return found;
}

static bool
key_holds_object(const RowFinder *finder)
{
	for (int column = -1; (column = bms_next_member(finder->key, column)) >= 0;)
		if (type_holds_object(TupleDescAttr(finder->target->columns, column - 1)->atttypid))
			return true;
	return false;
}

/* Rows that are alike in every column are as good as each other, but those with a key are not. */
static void
refuse_second_match(RowFinder *finder, TupleTableSlot *wanted)
{
	if (!finder->has_duplicates && scan_to_end(finder, wanted, SAME_BUT_FOR_OIDS))
		ereport(
			ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("several rows of table %s have a key that names an object which is gone",
				   row_relation_name(finder->target->relation)),
			errdetail(
				"Such a key is an OID, which differs from the source's, so the right row is not known."),
			errhint(
				"Give the wanted row that OID.  REPLICA IDENTITY FULL on the source prevents this."));
}

/* Some settings make different values print alike. */
static int
pin_for_comparing(void)
{
	return value_text_pin_some(value_text_differing(list_make2_oid(FLOAT8OID, TIMESTAMPTZOID)));
}

static bool
search_thoroughly(RowFinder *finder, TupleTableSlot *wanted, Likeness likeness)
{
	int nest_level = pin_for_comparing();
	Snapshot snapshot;
	bool found;

	end_scan(finder);
	CommandCounterIncrement();
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	found = search(finder, wanted, snapshot, likeness);

	/* The row must not go with the scan. */
	if (found)
	{
		ItemPointerData tid = finder->found->tts_tid;

		if (likeness == SAME_BUT_FOR_OIDS)
			refuse_second_match(finder, wanted);
		found =
			table_tuple_fetch_row_version(finder->target->relation, &tid, snapshot, finder->found);
	}
	end_scan(finder);
	UnregisterSnapshot(snapshot);
	AtEOXact_GUC(false, nest_level);
	return found;
}

static bool
try_guess(RowFinder *finder, TupleTableSlot *wanted)
{
	ItemPointerData tid;

	return row_guess(finder->guesser, wanted, finder->key, &tid) &&
		   table_tuple_fetch_row_version(finder->target->relation, &tid, SnapshotSelf,
										 finder->found) &&
		   is_wanted(finder, finder->key, wanted, SAME_BYTES);
}

static void
consider_hash(RowFinder *finder)
{
	RowTarget *target = finder->target;
	MemoryContext caller;

	/* Only a heap can be asked for a place where there may be no row. */
	if (finder->passed_over < finder->worth_a_hash || !TTS_IS_BUFFERTUPLE(finder->found))
		return;
	finder->worth_a_hash = (int64) RelationGetNumberOfBlocks(target->relation) * ROWS_WORTH_A_HASH;
	if (finder->passed_over < finder->worth_a_hash)
		return;
	caller = MemoryContextSwitchTo(finder->context);
	finder->hash = row_hash_build(target->relation, finder->key);
	target->hashes = lappend(target->hashes, finder->hash);
	MemoryContextSwitchTo(caller);
}

static bool
search_hash(RowFinder *finder, TupleTableSlot *wanted)
{
	ItemPointerData tid;
	bool found = false;

	row_hash_start(finder->hash, wanted);
	while (!found && row_hash_next(finder->hash, &tid))
	{
		bool is_there = table_tuple_fetch_row_version(finder->target->relation, &tid, SnapshotSelf,
													  finder->found) &&
						!is_spent(finder);

		found = is_there && is_wanted(finder, finder->key, wanted, SAME_BYTES);
		if (is_there && !found)
		{
			int nest_level = pin_for_comparing();

			found = is_wanted(finder, finder->key, wanted, SAME_TEXT);
			AtEOXact_GUC(false, nest_level);
		}
		if (found || !is_there)
			row_hash_remove(finder->hash);
	}
	return found;
}

static bool
search_waiting(RowFinder *finder, TupleTableSlot *wanted)
{
	while (search(finder, wanted, &finder->dirty, SAME_BYTES))
	{
		TransactionId writer =
			TransactionIdIsValid(finder->dirty.xmin) ? finder->dirty.xmin : finder->dirty.xmax;

		if (!TransactionIdIsValid(writer))
			return true;
		ExecClearTuple(finder->found);
		XactLockTableWait(writer, NULL, NULL, XLTW_None);
	}
	return false;
}

static bool
search_quickly(RowFinder *finder, TupleTableSlot *wanted)
{
	if (finder->waits && finder->fit.identifies)
		return search_waiting(finder, wanted);
	if (finder->hash == NULL && !finder->fit.identifies)
		consider_hash(finder);
	if (finder->hash != NULL)
		return search_hash(finder, wanted) || search(finder, wanted, SnapshotSelf, SAME_BYTES);
	if (finder->guesser == NULL)
		return search(finder, wanted, SnapshotSelf, SAME_BYTES);
	if (!try_guess(finder, wanted) && !search(finder, wanted, SnapshotSelf, SAME_BYTES))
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
	row_role_enter(finder->target->applier, finder->target->role);
	if (thorough
			? search_thoroughly(finder, wanted, SAME_TEXT) ||
				  (key_holds_object(finder) && search_thoroughly(finder, wanted, SAME_BUT_FOR_OIDS))
			: search_quickly(finder, wanted))
		return finder->found;
	ExecClearTuple(finder->found);
	return NULL;
}
