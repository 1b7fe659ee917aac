/*
 * stretch.c
 *		Reading a table under a long snapshot, with a lock that lasts only for a moment.
 *
 * DDL gets in between two calls.  The catalogs are therefore read as of the transaction's snapshot,
 * as logical decoding reads them as of a commit.  Columns, names and enum labels are then those
 * that the other end has at the snapshot's position.  Only new storage, after a rewrite or a
 * truncation, hides the rows from the snapshot.
 *
 * No query is planned, which would run the owner's index expressions with the reader's rights.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "serve/as_of.h"
#include "serve/stretch.h"
#include "util/value_text.h"

/* A stretch ends at the first block past this time. */
#define STRETCH_MILLISECONDS 100

typedef struct Stretch
{
	Oid relid;
	const RowVisitor *visitor;
	Snapshot snapshot;
	bool *has_blocks;

	/* Either these, */
	ReadPlace *place;
	BlockNumber end_block;

	/* or these. */
	const ItemPointerData *rows;
	int count;
} Stretch;

void
stretch_report_overtaken(Relation table, const char *how)
{
	ereport(
		ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
		errmsg("table \"%s\" was %s while it was being read", RelationGetRelationName(table), how));
}

/* Lock a relation, and tell whether it still has the storage that the snapshot knows. */
static bool
has_same_storage(Oid relid)
{
	Relation then = relation_open(relid, AccessShareLock);
	Relation pg_class = table_open(RelationRelationId, AccessShareLock);
	Snapshot now = RegisterSnapshot(GetNonHistoricCatalogSnapshot(RelationRelationId));
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;
	bool same;

	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(pg_class, ClassOidIndexId, true, now, 1, &key);
	row = systable_getnext(scan);
	same = row && ((Form_pg_class) GETSTRUCT(row))->relfilenode == then->rd_rel->relfilenode &&
		   ((Form_pg_class) GETSTRUCT(row))->reltablespace == then->rd_rel->reltablespace;

	/* REINDEX CONCURRENTLY renames the index that it has replaced, and drops it later. */
	if (same && then->rd_rel->relkind == RELKIND_INDEX)
		same = namestrcmp(&((Form_pg_class) GETSTRUCT(row))->relname,
						  RelationGetRelationName(then)) == 0;
	systable_endscan(scan);
	UnregisterSnapshot(now);
	table_close(pg_class, AccessShareLock);
	relation_close(then, NoLock);
	return same;
}

static void
require_same_storage(Relation table)
{
	Relation toast;

	if (!has_same_storage(RelationGetRelid(table)))
		stretch_report_overtaken(table, "rewritten, truncated or dropped");
	if (!OidIsValid(table->rd_rel->reltoastrelid))
		return;
	toast = table_open(table->rd_rel->reltoastrelid, AccessShareLock);
	if (!has_same_storage(RelationGetRelid(toast)))
		stretch_report_overtaken(table, "rewritten");
	foreach_oid (index, RelationGetIndexList(toast))
		if (!has_same_storage(index))
			stretch_report_overtaken(table, "reindexed");
	table_close(toast, NoLock);
}

static bool
visit(const Stretch *stretch, Relation table, HeapTuple row, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	bool goes_on;

	if (HeapTupleHasExternal(row))
		row = toast_flatten_tuple(row, RelationGetDescr(table));
	goes_on = stretch->visitor->visit(stretch->visitor->argument, table, row);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(context);
	return goes_on;
}

static void
scan_blocks(const Stretch *stretch, Relation table, MemoryContext context)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), STRETCH_MILLISECONDS);
	ReadPlace start = *stretch->place;
	BlockNumber block = start.next_block;
	TableScanDesc scan = table_beginscan_strat(table, stretch->snapshot, 0, NULL, true, false);
	BlockNumber blocks = ((HeapScanDesc) scan)->rs_nblocks;
	BlockNumber end = Min(stretch->end_block, blocks);
	bool has_room = true;
	HeapTuple row;

	*stretch->place = (ReadPlace){blocks, stretch->end_block, 0};
	if (block < end)
		heap_setscanlimits(scan, block, end - block);
	while (block < end && (row = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		bool turns_page = ItemPointerGetBlockNumber(&row->t_self) != block;
		OffsetNumber item = ItemPointerGetOffsetNumber(&row->t_self);

		block = ItemPointerGetBlockNumber(&row->t_self);
		if (block == start.next_block && item < start.next_item)
			continue;
		if (!has_room || (turns_page && GetCurrentTimestamp() > deadline))
		{
			*stretch->place = (ReadPlace){blocks, block, item};
			break;
		}
		has_room = visit(stretch, table, row, context);
	}
	table_endscan(scan);
}

static void
fetch_rows(const Stretch *stretch, Relation table, MemoryContext context)
{
	BlockNumber blocks = RelationGetNumberOfBlocks(table);
	bool has_room = true;

	for (int i = 0; has_room && i < stretch->count; i++)
	{
		HeapTupleData row = {.t_self = stretch->rows[i]};
		Buffer buffer;

		CHECK_FOR_INTERRUPTS();
		if (!ItemPointerIsValid(&row.t_self) || ItemPointerGetBlockNumber(&row.t_self) >= blocks ||
			!heap_fetch(table, stretch->snapshot, &row, &buffer, false))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("table \"%s\" has no such row", RelationGetRelationName(table)));
		has_room = visit(stretch, table, &row, context);
		ReleaseBuffer(buffer);
	}
}

static void
open_and_read(const void *argument)
{
	const Stretch *stretch = argument;
	int nest_level = value_text_pin();
	Relation table = table_open(stretch->relid, AccessShareLock);
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "row", ALLOCSET_DEFAULT_SIZES);

	stretch->visitor->begin(stretch->visitor->argument, table);
	require_same_storage(table);
	*stretch->has_blocks = table->rd_rel->relam == HEAP_TABLE_AM_OID;
	if (*stretch->has_blocks)
		(stretch->place ? scan_blocks : fetch_rows)(stretch, table, context);
	MemoryContextDelete(context);
	table_close(table, NoLock);
	AtEOXact_GUC(false, nest_level);
}

bool
stretch_read(Oid relid, ReadPlace *place, BlockNumber end_block, const RowVisitor *visitor)
{
	bool has_blocks;

	as_of_snapshot(open_and_read,
				   &(Stretch){relid, visitor, GetActiveSnapshot(), &has_blocks, place, end_block});
	return has_blocks;
}

void
stretch_fetch(Oid relid, const ItemPointerData *rows, int count, const RowVisitor *visitor)
{
	bool has_blocks;

	as_of_snapshot(open_and_read, &(Stretch){relid, visitor, GetActiveSnapshot(), &has_blocks,
											 .rows = rows, .count = count});
}
