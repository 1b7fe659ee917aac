/*
 * saved_position.c
 *		What a replicat keeps beside its origin, to recognize its source's history.
 *
 * The row changes at every commit, and while the link is idle.  It is overwritten in place, with a
 * generic WAL record.  That leaves no dead rows, and is no transaction, so the other end of a
 * two-way link has nothing to answer.
 */
#include "postgres.h"

#include "access/generic_xlog.h"
#include "access/heapam.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "store/catalog.h"
#include "store/saved_position.h"

/* The struct's padding would cover the start of the next column. */
#define FIXED_LENGTH (offsetof(SavedPosition, source_drained) + sizeof(bool))

static char *
fixed_part(HeapTupleHeader row)
{
	return (char *) row + row->t_hoff + NAMEDATALEN;
}

static HeapTuple
find_row(TableScanDesc scan, const char *replicat)
{
	HeapTuple row;

	while ((row = heap_getnext(scan, ForwardScanDirection)) != NULL)
		if (namestrcmp((Name) GETSTRUCT(row), replicat) == 0)
			return row;
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("replicat \"%s\" has lost its row in ddlgate.saved_position", replicat));
}

static TableScanDesc
begin_scan(LOCKMODE mode)
{
	return table_beginscan_strat(table_open(catalog_table("saved_position"), mode), SnapshotSelf, 0,
								 NULL, false, false);
}

static void
end_scan(TableScanDesc scan)
{
	Relation table = scan->rs_rd;

	table_endscan(scan);
	table_close(table, NoLock);
}

char *
saved_position_read(const char *replicat, SavedPosition *position)
{
	char *timelines = NULL;
	TableScanDesc scan;

	*position = (SavedPosition){0};
	if (catalog_is_current())
		timelines = single_value(catalog_query(
			"SELECT timelines FROM ddlgate.saved_position WHERE name = $1", 1, &replicat));
	if (timelines == NULL)
		return NULL;
	scan = begin_scan(AccessShareLock);
	memcpy(position, fixed_part(find_row(scan, replicat)->t_data), FIXED_LENGTH);
	end_scan(scan);
	return timelines;
}

XLogRecPtr
saved_position_write(const char *replicat, const SavedPosition *position)
{
	TableScanDesc scan = begin_scan(RowExclusiveLock);
	ItemPointerData place = find_row(scan, replicat)->t_self;
	Buffer buffer = ReadBuffer(scan->rs_rd, ItemPointerGetBlockNumber(&place));
	GenericXLogState *record;
	Page page;
	Item row;
	XLogRecPtr end;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	record = GenericXLogStart(scan->rs_rd);
	page = GenericXLogRegisterBuffer(record, buffer, 0);
	row = PageGetItem(page, PageGetItemId(page, ItemPointerGetOffsetNumber(&place)));
	memcpy(fixed_part((HeapTupleHeader) row), position, FIXED_LENGTH);
	end = GenericXLogFinish(record);
	UnlockReleaseBuffer(buffer);
	end_scan(scan);
	return end;
}

void
saved_position_replace(const char *replicat, const SavedPosition *position,
					   const SourceHistory *history)
{
	const char *args[] = {replicat, history->timelines};

	if (!catalog_is_current())
		return;
	catalog_execute("DELETE FROM ddlgate.saved_position WHERE name = $1;"
					"INSERT INTO ddlgate.saved_position (name, timelines) VALUES ($1, $2)",
					lengthof(args), args);
	(void) saved_position_write(replicat, position);
}

void
saved_position_begin(const char *replicat, const SourceHistory *history, XLogRecPtr start)
{
	SavedPosition position = {.system_id = history->system_id,
							  .released = start,
							  .applied.end_lsn = start,
							  .source_was_standby = history->is_standby};

	saved_position_replace(replicat, &position, history);
}

void
saved_position_stop_watching(const char *replicat)
{
	if (catalog_is_current())
		catalog_execute("UPDATE ddlgate.saved_position SET source_drained = false"
						" WHERE name = $1 AND source_drained",
						1, &replicat);
}
