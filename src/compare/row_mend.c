/*
 * row_mend.c
 *		Changing just the rows in which a group's target differs.
 *
 * Extra rows go first, as a reload's do: by their place, and with no trigger.  The others are
 *applied as the stream's updates and inserts.  Two updates could each need the other's value in a
 *unique index, so such a table's changed rows are deleted and inserted, unless it has columns of
 *its own.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_index.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/rows/row_contents.h"
#include "apply/rows/rows.h"
#include "compare/row_diff.h"
#include "compare/row_mend.h"
#include "util/catalog_rows.h"

#define ROWS_PER_BATCH 1000

static bool
has_rival_keys(Oid relid)
{
	int keys = 0;

	foreach_ptr (HeapTupleData, row,
				 catalog_rows(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, relid))
		keys += ((Form_pg_index) GETSTRUCT(row))->indisunique ||
				((Form_pg_index) GETSTRUCT(row))->indisexclusion;
	return keys > 1;
}

static void
delete_rows(const Applier *applier, const TableGroup *group, List *batch)
{
	Relation table = table_open(
		list_nth_oid(group->leaves, ((const Mismatch *) linitial(batch))->target.table), NoLock);

	contents_require_deletable(applier, group->target);
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach_ptr (Mismatch, mismatch, batch)
		simple_table_tuple_delete(table, &mismatch->target.row, GetActiveSnapshot());
	PopActiveSnapshot();
	table_close(table, NoLock);
	CommandCounterIncrement();
}

typedef struct Mending
{
	Applier *applier;
	const TableGroup *group;
} Mending;

/* Under the source's OID, the description would replace the one that the stream has sent. */
static void
describe(const Mending *mending, const Sender *sender, WireTable *description)
{
	description->id = InvalidOid;
	description->full_identity &= !mending->group->has_key;
	for (int i = 0; i < description->ncolumns; i++)
		foreach_ptr (const DigestColumn, column, sender->columns)
			description->columns[i].key |=
				column->key && same_name(column->name, description->columns[i].name);
	rows_describe_table(mending->applier, description);
}

static void
apply_row(void *argument, const Mismatch *mismatch, WireTable *description, RowChange *row)
{
	const Mending *mending = argument;

	if (OidIsValid(description->id))
		describe(mending, list_nth(mending->group->senders, mismatch->source.table), description);
	row->table = InvalidOid;
	row->action = mismatch->kind == MISMATCH_CHANGED ? ROW_UPDATE : ROW_INSERT;
	rows_apply(mending->applier, row);
}

int64
rows_mend(Comparison *comparison, const TableGroup *group)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "batch", ALLOCSET_DEFAULT_SIZES);
	bool may_clash = false;
	int64 count = 0;
	RowDiff *diff;

	foreach_oid (leaf, group->leaves)
	{
		LockRelationOid(leaf, ExclusiveLock);
		may_clash |= has_rival_keys(leaf);
	}
	PushActiveSnapshot(GetTransactionSnapshot());
	diff = row_diff(comparison, group, !may_clash || group->has_own_columns);
	PopActiveSnapshot();
	while (diff->has_next)
	{
		List *batch;

		MemoryContextSwitchTo(context);
		batch = row_diff_next(diff, ROWS_PER_BATCH);
		if (((const Mismatch *) linitial(batch))->kind == MISMATCH_EXTRA)
			delete_rows(comparison->applier, group, batch);
		else
			row_diff_fetch(comparison, group, batch, apply_row,
						   &(Mending){comparison->applier, group});
		count += list_length(batch);
		comparison_heed(comparison);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(context);
	}
	rows_release(comparison->applier);
	row_diff_close(diff);
	MemoryContextDelete(context);
	return count;
}
