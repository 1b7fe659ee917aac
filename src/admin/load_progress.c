/*
 * load_progress.c
 *		The rows that running loads have written to ddlgate.load_table, and not yet committed.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "funcapi.h"
#include "utils/snapmgr.h"

#include "store/catalog.h"

PG_FUNCTION_INFO_V1(ddlgate_load_uncommitted);
Datum
ddlgate_load_uncommitted(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Relation table = table_open(catalog_table("load_table"), AccessShareLock);
	TupleTableSlot *row = table_slot_create(table, NULL);
	SnapshotData dirty;
	TableScanDesc scan;

	InitMaterializedSRF(fcinfo, 0);
	InitDirtySnapshot(dirty);
	scan = table_beginscan(table, &dirty, 0, NULL);

	/* A dirty snapshot tells which running transaction wrote the row that it last saw. */
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
		if (TransactionIdIsValid(dirty.xmin))
			tuplestore_puttupleslot(result->setResult, row);
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	table_close(table, AccessShareLock);
	PG_RETURN_VOID();
}
