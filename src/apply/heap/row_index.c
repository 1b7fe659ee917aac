/*
 * row_index.c
 *		Giving a row that has been stored its index entries.
 *
 * The executor tests every new entry of a unique index.  But an update that keeps the key cannot
 * clash: the old version was the only live row with that key, and whoever wants it meets that
 * version's entry and waits for us.  So a table whose indexes are all plain is served here, without
 * that test, and any other by the executor.
 */
#include "postgres.h"

#include "access/genam.h"
#include "catalog/pg_am.h"
#include "utils/datum.h"

#include "apply/heap/row_index.h"
#include "apply/heap/row_recheck.h"
#include "util/compat.h"

/* One that is still being built may lack the old version's entry. */
static bool
is_plain(Relation index, const IndexInfo *info)
{
	return index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisvalid &&
		   index->rd_index->indimmediate && info->ii_ReadyForInserts &&
		   info->ii_Expressions == NIL && info->ii_Predicate == NIL &&
		   info->ii_ExclusionOps == NULL;
}

static bool
all_are_plain(const ResultRelInfo *result)
{
	for (int i = 0; i < result->ri_NumIndices; i++)
		if (!is_plain(result->ri_IndexRelationDescs[i], result->ri_IndexRelationInfo[i]))
			return false;
	return true;
}

static bool
keeps_key(const IndexInfo *info, TupleTableSlot *old, const Datum *values, const bool *nulls)
{
	for (int i = 0; i < info->ii_NumIndexKeyAttrs; i++)
	{
		AttrNumber column = info->ii_IndexAttrNumbers[i];
		Form_pg_attribute attribute = TupleDescAttr(old->tts_tupleDescriptor, column - 1);
		bool was_null;
		Datum before = slot_getattr(old, column, &was_null);

		if (was_null != nulls[i] ||
			(!was_null && !datumIsEqual(before, values[i], attribute->attbyval, attribute->attlen)))
			return false;
	}
	return true;
}

static void
add_plain_entry(const RowTarget *target, int number, TupleTableSlot *old, TupleTableSlot *row)
{
	IndexInfo *info = target->result->ri_IndexRelationInfo[number];
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	bool is_kept;

	for (int i = 0; i < info->ii_NumIndexAttrs; i++)
		values[i] = slot_getattr(row, info->ii_IndexAttrNumbers[i], &nulls[i]);
	is_kept = old != NULL && keeps_key(info, old, values, nulls);
	(void) index_insert(target->result->ri_IndexRelationDescs[number], values, nulls, &row->tts_tid,
						target->relation,
						info->ii_Unique && !is_kept ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, is_kept,
						info);
}

void
row_index_add(RowTarget *target, TupleTableSlot *old, TupleTableSlot *row, bool only_summarizing)
{
	List *suspect;

	if (target->applier->txn.rebuilds_indexes)
		return;
	if (all_are_plain(target->result))
	{
		for (int i = 0; !only_summarizing && i < target->result->ri_NumIndices; i++)
			add_plain_entry(target, i, old, row);
		return;
	}
	suspect = compat_insert_index_tuples(target->result, row, target->estate, old != NULL,
										 only_summarizing);
	if (suspect != NIL)
		row_recheck_later(target, suspect, &row->tts_tid);
	list_free(suspect);
}
