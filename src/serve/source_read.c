/*
 * source_read.c
 *		On the source: a stretch of a table's rows, for a load or a reload.
 *
 * Each call locks the table for a moment only, so DDL gets in between two calls.  The catalogs are
 * therefore read as of the transaction's snapshot, as logical decoding reads them as of a commit.
 * Columns, names and enum labels are then those that the target has at the snapshot's position.
 * Only new storage, after a rewrite or a truncation, hides the rows from the snapshot.
 *
 * No query is planned, which would run the owner's index expressions with the login's rights.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "publish/captured.h"
#include "publish/row_encoder.h"
#include "serve/answer.h"
#include "serve/as_of.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "store/user_rows.h"
#include "wire/answers.h"

/* A call ends at the first row past this size, or at the first block past this time. */
#define ANSWER_BYTES (1024 * 1024)
#define ANSWER_MILLISECONDS 100

typedef struct Reading
{
	const char *extract;
	Oid relid;
	Snapshot snapshot;
	ReadPlace *place;
	BlockNumber end_block;
	StringInfo answer; /* stays empty if the table cannot be read by blocks */
} Reading;

PG_FUNCTION_INFO_V1(ddlgate_source_read);
PG_FUNCTION_INFO_V1(ddlgate_source_shun_indexes);

/* As of the snapshot.  Compiling them for each call would take too long. */
static RuleSet *rules_of_transaction;

static void
forget_rules(void *argument)
{
	rules_of_transaction = NULL;
}

static const RuleSet *
rules_of(const char *extract)
{
	if (rules_of_transaction == NULL || strcmp(rules_of_transaction->process, extract) != 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
		MemoryContextCallback *at_end = palloc0(sizeof(MemoryContextCallback));

		at_end->func = forget_rules;
		MemoryContextRegisterResetCallback(TopTransactionContext, at_end);
		rules_of_transaction = rule_store_require(extract);
		MemoryContextSwitchTo(caller);
	}
	return rules_of_transaction;
}

static void
report_overtaken(Relation table, const char *how)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("table \"%s\" was %s while it was being copied", RelationGetRelationName(table),
				   how));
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
		report_overtaken(table, "rewritten, truncated or dropped");
	if (!OidIsValid(table->rd_rel->reltoastrelid))
		return;
	toast = table_open(table->rd_rel->reltoastrelid, AccessShareLock);
	if (!has_same_storage(RelationGetRelid(toast)))
		report_overtaken(table, "rewritten");
	foreach_oid (index, RelationGetIndexList(toast))
		if (!has_same_storage(index))
			report_overtaken(table, "reindexed");
	table_close(toast, NoLock);
}

static void
add_row(const Reading *reading, Relation table, RowEncoder *encoder, HeapTuple row)
{
	RowChange change = {.action = ROW_INSERT};

	if (HeapTupleHasExternal(row))
		row = toast_flatten_tuple(row, RelationGetDescr(table));
	encode_change(encoder, table, NULL, row, &change);
	if (change.failure)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a row of table \"%s\" cannot be sent: %s", RelationGetRelationName(table),
					   change.failure));
	wire_put_change(reading->answer, &change);
}

static void
add_rows(const Reading *reading, Relation table, RowEncoder *encoder)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), ANSWER_MILLISECONDS);
	ReadPlace *place = reading->place;
	ReadPlace start = *place;
	BlockNumber block = start.next_block;
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext row_context = AllocSetContextCreate(caller, "row", ALLOCSET_DEFAULT_SIZES);
	TableScanDesc scan = table_beginscan_strat(table, reading->snapshot, 0, NULL, true, false);
	BlockNumber end = Min(reading->end_block, ((HeapScanDesc) scan)->rs_nblocks);
	HeapTuple row;

	*place = (ReadPlace){start.blocks, reading->end_block, 0};
	if (block < end)
		heap_setscanlimits(scan, block, end - block);
	while (block < end && (row = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		bool turns_page = ItemPointerGetBlockNumber(&row->t_self) != block;
		OffsetNumber item = ItemPointerGetOffsetNumber(&row->t_self);

		block = ItemPointerGetBlockNumber(&row->t_self);
		if (block == start.next_block && item < start.next_item)
			continue;
		if (reading->answer->len > ANSWER_BYTES || (turns_page && GetCurrentTimestamp() > deadline))
		{
			*place = (ReadPlace){start.blocks, block, item};
			break;
		}
		MemoryContextSwitchTo(row_context);
		add_row(reading, table, encoder, row);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(row_context);
	}
	table_endscan(scan);
}

static void
read_table(const Reading *reading, Relation table)
{
	SourceTable *name = ddl_source_table(reading->relid);
	const TableRules *rules = rules_for_table(rules_of(reading->extract), name);
	WireTable *description;
	int *attributes;

	if (rules == NULL || table->rd_rel->relkind != RELKIND_RELATION ||
		!table_can_be_captured(reading->relid))
		report_overtaken(table, "not captured");
	if (pg_class_aclcheck(reading->relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
		check_enable_rls(reading->relid, InvalidOid, true) == RLS_ENABLED)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, RelationGetRelationName(table));
	require_same_storage(table);
	if (table->rd_rel->relam != HEAP_TABLE_AM_OID)
		return;
	description = captured_describe(table, name, rules, &attributes);
	reading->place->blocks = RelationGetNumberOfBlocks(table);
	appendStringInfoSpaces(reading->answer, VARHDRSZ + READ_PLACE_LENGTH);
	wire_put_description(reading->answer, description);
	add_rows(reading, table, row_encoder_create(table, description, attributes));
}

static void
open_and_read(const void *argument)
{
	const Reading *reading = argument;
	Relation table = table_open(reading->relid, AccessShareLock);

	read_table(reading, table);
	table_close(table, NoLock);
}

Datum
ddlgate_source_read(PG_FUNCTION_ARGS)
{
	ReadPlace place = {0, (uint32) PG_GETARG_INT64(2), (uint16) PG_GETARG_INT32(3)};
	Reading reading = {.extract = text_to_cstring(PG_GETARG_TEXT_PP(0)),
					   .relid = PG_GETARG_OID(1),
					   .snapshot = GetActiveSnapshot(),
					   .place = &place,
					   .end_block = (BlockNumber) PG_GETARG_INT64(4),
					   .answer = makeStringInfo()};
	const char *condition;

	answer_require_replication();
	catalog_require();
	if (!XactReadOnly || !IsolationUsesXactSnapshot() ||
		TransactionIdIsValid(GetTopTransactionIdIfAny()))
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("source_read needs a read-only transaction that is REPEATABLE READ"));
	condition = relation_user_rows(reading.relid);
	if (condition && condition[0])
		PG_RETURN_NULL();

	as_of_snapshot(open_and_read, &reading);
	if (reading.answer->len == 0)
		PG_RETURN_NULL();
	SET_VARSIZE(reading.answer->data, reading.answer->len);
	wire_set_read_place(VARDATA(reading.answer->data), &place);
	PG_RETURN_POINTER(reading.answer->data);
}

/*
 * CREATE INDEX CONCURRENTLY waits for every older snapshot, but for those of processes that have
 * this flag.  The server clears it when the transaction ends.
 */
Datum
ddlgate_source_shun_indexes(PG_FUNCTION_ARGS)
{
	answer_require_replication();
	LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
	MyProc->statusFlags |= PROC_IN_SAFE_IC;
	ProcGlobal->statusFlags[MyProc->pgxactoff] = MyProc->statusFlags;
	LWLockRelease(ProcArrayLock);
	PG_RETURN_VOID();
}
