/*
 * row_mend.c
 *		Changing just the rows in which a group's target differs.
 *
 * Extra rows go first, as a reload's do: by their place, and with no trigger.  The others are
 * applied as the stream's updates and inserts.  Two updates could each need the other's value in a
 * unique index, so such a table's changed rows are deleted and inserted, with the values that they
 * had in the target's own columns.
 */
#include "postgres.h"

#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_index.h"
#include "mb/pg_wchar.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/lines/rows.h"
#include "apply/rows/row_contents.h"
#include "compare/row_diff.h"
#include "compare/row_mend.h"
#include "serve/digest.h"
#include "util/catalog_rows.h"
#include "util/text.h"
#include "util/value_text.h"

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

/* Of one batch */
typedef struct Mending
{
	Applier *applier;
	const TableGroup *group;
	bool reinserts;
	List *own_columns; /* of DigestColumn: those whose values the rows keep */
} Mending;

static List *
find_own_columns(const TableGroup *group, const WireTable *description)
{
	Relation target = table_open(group->target, NoLock);
	List *filled = NIL;
	List *own = NIL;

	for (int i = 0; i < description->ncolumns; i++)
		filled = lappend(filled, unconstify(char *, description->columns[i].name));
	foreach_ptr (const DigestColumn, column, group->columns)
		filled = lappend(filled, unconstify(char *, column->name));
	for (int i = 0; i < RelationGetNumberOfAttributes(target); i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(target), i);

		if (attribute->attisdropped || attribute->attgenerated ||
			text_is_listed(filled, NameStr(attribute->attname)))
			continue;
		own = lappend(own, palloc(sizeof(DigestColumn)));
		*(DigestColumn *) llast(own) = (DigestColumn){.name = pstrdup(NameStr(attribute->attname))};
	}
	table_close(target, NoLock);
	return own;
}

static void
add_own_columns(const Mending *mending, WireTable *description)
{
	int sent = description->ncolumns;
	WireColumn *columns = palloc((sent + list_length(mending->own_columns)) * sizeof(WireColumn));

	memcpy(columns, description->columns, sent * sizeof(WireColumn));
	foreach_ptr (const DigestColumn, column, mending->own_columns)
		columns[description->ncolumns++] = (WireColumn){.name = column->name, .typmod = -1};
	description->columns = columns;
}

/* This transaction has deleted the row, so nothing can have removed it yet. */
static const WireValue *
read_own_values(const Mending *mending, RowPlace place)
{
	Relation table = table_open(list_nth_oid(mending->group->leaves, place.table), NoLock);
	TupleTableSlot *slot = table_slot_create(table, NULL);
	int nest_level = value_text_pin();
	const WireValue *values;
	HeapTuple row;

	PushActiveSnapshot(GetTransactionSnapshot());
	if (!table_tuple_fetch_row_version(table, &place.row, SnapshotAny, slot))
		elog(ERROR, "a deleted row of \"%s\" is gone", RelationGetRelationName(table));
	row = toast_flatten_tuple(ExecCopySlotHeapTuple(slot), RelationGetDescr(table));
	values = encode_stored_row(digest_encoder(table, mending->own_columns), table, row).new_row;
	PopActiveSnapshot();
	AtEOXact_GUC(false, nest_level);
	ExecDropSingleTupleTableSlot(slot);
	table_close(table, NoLock);
	return values;
}

static void
add_own_values(const Mending *mending, RowPlace place, RowChange *row)
{
	int count = list_length(mending->own_columns);
	const WireValue *own = read_own_values(mending, place);
	WireValue *values = palloc((row->ncolumns + count) * sizeof(WireValue));

	row->new_row = memcpy(values, row->new_row, row->ncolumns * sizeof(WireValue));
	for (int i = 0; i < count; i++)
	{
		const char *text =
			own[i].kind == WIRE_VALUE_PRESENT
				? pg_server_to_any(pnstrdup(own[i].data, own[i].length), own[i].length,
								   mending->applier->link.source->encoding)
				: NULL;

		values[row->ncolumns++] = (WireValue){own[i].kind, text ? (int) strlen(text) : 0, text};
	}
}

/* Under the source's OID, the description would replace the one that the stream has sent. */
static void
describe(Mending *mending, const Sender *sender, WireTable *description)
{
	WireTable whole;

	description->id = InvalidOid;
	description->full_identity &= !mending->group->has_key;
	for (int i = 0; sender->projection == NULL && i < description->ncolumns; i++)
		foreach_ptr (const DigestColumn, column, sender->columns)
			description->columns[i].key |=
				column->key && same_name(column->name, description->columns[i].name);
	if (mending->reinserts && !mending->group->is_mapped_apart)
		mending->own_columns = find_own_columns(mending->group, description);
	whole = *description;
	add_own_columns(mending, &whole);
	rows_describe_table(mending->applier, &whole);
}

static void
apply_row(void *argument, const Mismatch *mismatch, WireTable *description, RowChange *row)
{
	Mending *mending = argument;

	if (OidIsValid(description->id))
		describe(mending, list_nth(mending->group->senders, mismatch->source.table), description);
	row->table = InvalidOid;
	row->action =
		mismatch->kind == MISMATCH_CHANGED && !mending->reinserts ? ROW_UPDATE : ROW_INSERT;
	if (mending->own_columns != NIL)
		add_own_values(mending, mismatch->target, row);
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

	/* Such a MAP would not pass the target's own values on. */
	may_clash &= !(group->is_mapped_apart && group->has_own_columns);
	PushActiveSnapshot(GetTransactionSnapshot());
	diff = row_diff(comparison, group, !may_clash);
	PopActiveSnapshot();
	while (diff->has_next)
	{
		MismatchKind kind = diff->next.kind;
		List *batch;

		MemoryContextSwitchTo(context);
		batch = row_diff_next(diff, ROWS_PER_BATCH);
		if (kind == MISMATCH_EXTRA)
			delete_rows(comparison->applier, group, batch);
		else
			row_diff_fetch(
				comparison, group, batch, apply_row,
				&(Mending){comparison->applier, group, may_clash && kind == MISMATCH_CHANGED});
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
