/*
 * source_rows.c
 *		A table's rows, for a load that COPY's plain form cannot serve.
 *
 * That form refuses generated columns.  A SELECT would have the planner fold the owner's index and
 * statistics expressions, and so run the owner's functions with the rights of the replicat's login.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "publish/captured.h"
#include "serve/answer.h"

typedef struct RowScan
{
	Relation table;
	TableScanDesc scan;
	TupleTableSlot *row;
} RowScan;

static void
end_scan(Datum argument)
{
	RowScan *rows = (RowScan *) DatumGetPointer(argument);

	ExecDropSingleTupleTableSlot(rows->row);
	table_endscan(rows->scan);
	table_close(rows->table, NoLock);
}

static Relation
open_readable(Oid relid)
{
	answer_require_replication();
	if (get_rel_relkind(relid) != RELKIND_RELATION || !table_can_be_captured(relid))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("argument must have the row type of a table that can be captured"));
	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
		check_enable_rls(relid, InvalidOid, false) == RLS_ENABLED)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(relid));
	return table_open(relid, AccessShareLock);
}

static void
begin_scan(FunctionCallInfo fcinfo)
{
	Relation table = open_readable(get_typ_typrelid(get_fn_expr_argtype(fcinfo->flinfo, 0)));
	FuncCallContext *call = SRF_FIRSTCALL_INIT();
	MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
	RowScan *rows = palloc(sizeof(RowScan));

	*rows = (RowScan){table, table_beginscan(table, GetActiveSnapshot(), 0, NULL),
					  table_slot_create(table, NULL)};
	call->user_fctx = rows;
	MemoryContextSwitchTo(caller);
	RegisterExprContextCallback(((ReturnSetInfo *) fcinfo->resultinfo)->econtext, end_scan,
								PointerGetDatum(rows));
}

PG_FUNCTION_INFO_V1(ddlgate_source_rows);
Datum
ddlgate_source_rows(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;
	RowScan *rows;

	if (SRF_IS_FIRSTCALL())
		begin_scan(fcinfo);
	call = SRF_PERCALL_SETUP();
	rows = call->user_fctx;
	if (table_scan_getnextslot(rows->scan, ForwardScanDirection, rows->row))
	{
		slot_getallattrs(rows->row);
		SRF_RETURN_NEXT(
			call, HeapTupleGetDatum(heap_form_tuple(RelationGetDescr(rows->table),
													rows->row->tts_values, rows->row->tts_isnull)));
	}
	UnregisterExprContextCallback(((ReturnSetInfo *) fcinfo->resultinfo)->econtext, end_scan,
								  PointerGetDatum(rows));
	end_scan(PointerGetDatum(rows));
	SRF_RETURN_DONE(call);
}
