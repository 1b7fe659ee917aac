/*
 * versions.c
 *		The stamp of the latest change of each key, for tables under AUTOCDR.
 *
 * A version outlives its row, and is then a tombstone.  Versions are only inserted and deleted, and
 * the latest of a key counts, so nobody waits for anybody here and users cannot deadlock on them.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/sysattr.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "store/catalog.h"
#include "store/journal.h"
#include "store/versions.h"
#include "util/compat.h"

enum
{
	COLUMN_KEY,
	COLUMN_AT,
	COLUMN_NODE,
	COLUMN_RELID,
	COLUMN_COUNT
};

/* More than one is left only by transactions that overlapped. */
#define MOST_FOUND 4

struct Versions
{
	MemoryContext context; /* the scan allocates as it goes */
	Relation table;
	Relation index;
	IndexInfo *index_info;
	IndexScanDesc scan;
	TupleTableSlot *slot;
	int nfound;
	ItemPointerData found[MOST_FOUND];
	bool found_own; /* this command wrote one of them */
};

int versions_retention = 7 * SECS_PER_DAY;

void
versions_init(void)
{
	DefineCustomIntVariable("ddlgate.tombstone_retention",
							"How long AUTOCDR remembers when a key was changed or deleted.", NULL,
							&versions_retention, versions_retention, 1, PG_INT32_MAX, PGC_SIGHUP,
							GUC_UNIT_S, NULL, NULL, NULL);
}

Bitmapset *
versions_key_columns(Relation table)
{
	Bitmapset *offset = RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_PRIMARY_KEY);
	Bitmapset *columns = NULL;

	for (int member = -1; (member = bms_next_member(offset, member)) >= 0;)
		columns = bms_add_member(columns, member + FirstLowInvalidHeapAttributeNumber);
	return columns;
}

static uint64
hash_of(const void *bytes, Size length)
{
	return hash_bytes_extended(bytes, (int) length, 0);
}

static uint64
interval_number(const Interval *span)
{
	return (uint64) span->time +
		   (uint64) ((int64) span->month * DAYS_PER_MONTH + span->day) * USECS_PER_DAY;
}

/* Alike for equal values.  The server's own hashes of numbers lose their sign or half their bits.
 */
static uint64
value_number(Form_pg_attribute column, Datum value)
{
	Oid type =
		column->atttypid < FirstNormalObjectId ? column->atttypid : getBaseType(column->atttypid);
	TypeCacheEntry *cached;
	struct varlena *bytes;

	if (type == INT2OID || type == INT4OID)
		return (uint64) (int64) (type == INT2OID ? DatumGetInt16(value) : DatumGetInt32(value));
	if ((type == FLOAT4OID && DatumGetFloat4(value) == 0) ||
		(type == FLOAT8OID && DatumGetFloat8(value) == 0))
		return 0;
	if (type == INTERVALOID)
		return interval_number(DatumGetIntervalP(value));
	if (column->attbyval)
		return (uint64) value & (PG_UINT64_MAX >> (64 - BITS_PER_BYTE * column->attlen));
	if (column->attlen > 0)
		return hash_of(DatumGetPointer(value), column->attlen);
	if (type == NUMERICOID)
	{
		const char *digits = numeric_normalize(DatumGetNumeric(value));

		return hash_of(digits, strlen(digits));
	}
	cached = lookup_type_cache(type, TYPECACHE_HASH_EXTENDED_PROC_FINFO);
	if (OidIsValid(column->attcollation) && OidIsValid(cached->hash_extended_proc))
		return DatumGetUInt64(FunctionCall2Coll(&cached->hash_extended_proc_finfo,
												column->attcollation, value, UInt64GetDatum(0)));
	bytes = PG_DETOAST_DATUM_PACKED(value);
	return hash_of(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
}

/* One integer stands for itself, so that neighbours in the table are neighbours here. */
VersionKey
versions_key(Relation table, const Bitmapset *columns, TupleTableSlot *row)
{
	uint64 key = 0;
	bool is_first = true;

	for (int column = -1; (column = bms_next_member(columns, column)) >= 0; is_first = false)
	{
		bool isnull;
		Datum value = slot_getattr(row, column, &isnull);
		uint64 number =
			isnull ? 0 : value_number(TupleDescAttr(RelationGetDescr(table), column - 1), value);

		key = is_first ? number : hash_of((uint64[]){key, number}, 2 * sizeof(uint64));
	}
	return (VersionKey){RelationGetRelid(table), Max((int64) key, VERSION_OF_TABLE + 1)};
}

Versions *
versions_open(void)
{
	Versions *versions = palloc0(sizeof(Versions));

	versions->context = CurrentMemoryContext;
	versions->table = table_open(catalog_table("row_version"), RowExclusiveLock);
	versions->index = index_open(catalog_table("row_version_key"), RowExclusiveLock);
	versions->index_info = BuildIndexInfo(versions->index);
	versions->slot = table_slot_create(versions->table, NULL);
	versions->scan = compat_index_beginscan(versions->table, versions->index, SnapshotSelf, 2);
	return versions;
}

void
versions_close(Versions *versions)
{
	index_endscan(versions->scan);
	ExecDropSingleTupleTableSlot(versions->slot);
	index_close(versions->index, NoLock);
	table_close(versions->table, NoLock);
}

static void
start_search(Versions *versions, VersionKey key, StrategyNumber strategy, RegProcedure test)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(key.relid));
	ScanKeyInit(&keys[1], 2, strategy, test, Int64GetDatum(key.key));
	index_rescan(versions->scan, keys, 2, NULL, 0);
	versions_forget_found(versions);
}

static Stamp
search(Versions *versions, VersionKey key, StrategyNumber strategy, RegProcedure test)
{
	MemoryContext caller = MemoryContextSwitchTo(versions->context);
	TupleTableSlot *slot = versions->slot;
	Stamp latest = {0};

	start_search(versions, key, strategy, test);
	while (index_getnext_slot(versions->scan, ForwardScanDirection, slot))
	{
		Stamp stamp;

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(slot);
		stamp = (Stamp){DatumGetTimestampTz(slot->tts_values[COLUMN_AT]),
						DatumGetInt64(slot->tts_values[COLUMN_NODE])};
		latest = stamp_is_later(stamp, latest) ? stamp : latest;
		if (versions->nfound < MOST_FOUND)
			versions->found[versions->nfound++] = slot->tts_tid;
		versions->found_own |= TransactionIdIsCurrentTransactionId(
			HeapTupleHeaderGetXmin(ExecFetchSlotHeapTuple(slot, false, NULL)->t_data));
	}
	MemoryContextSwitchTo(caller);
	return latest;
}

Stamp
versions_find(Versions *versions, VersionKey key)
{
	return search(versions, key, BTEqualStrategyNumber, F_INT8EQ);
}

Stamp
versions_latest(Versions *versions, Oid relid)
{
	Stamp latest =
		search(versions, (VersionKey){relid, VERSION_OF_TABLE}, BTGreaterStrategyNumber, F_INT8GT);

	versions_forget_found(versions);
	return latest;
}

VersionKey
versions_highest(Versions *versions, Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(versions->context);
	VersionKey highest = {relid, VERSION_OF_TABLE};

	start_search(versions, highest, BTGreaterStrategyNumber, F_INT8GT);
	if (index_getnext_slot(versions->scan, BackwardScanDirection, versions->slot))
		highest.key = DatumGetInt64(slot_getattr(versions->slot, COLUMN_KEY + 1, &(bool){false}));
	MemoryContextSwitchTo(caller);
	return highest;
}

void
versions_forget_found(Versions *versions)
{
	versions->nfound = 0;
	versions->found_own = false;
}

void
versions_drop_found(Versions *versions)
{
	TM_FailureData failure;

	if (versions->found_own)
		CommandCounterIncrement();
	for (int i = 0; i < versions->nfound; i++)
		(void) heap_delete(versions->table, &versions->found[i], GetCurrentCommandId(true),
						   InvalidSnapshot, false, &failure, false);
	versions_forget_found(versions);
}

/* Logical decoding is not told of it. */
void
versions_add(Versions *versions, VersionKey key, Stamp stamp)
{
	Datum values[COLUMN_COUNT] = {Int64GetDatum(key.key), TimestampTzGetDatum(stamp.time),
								  Int64GetDatum(stamp.node), ObjectIdGetDatum(key.relid)};
	bool nulls[COLUMN_COUNT] = {false};
	HeapTuple tuple = heap_form_tuple(RelationGetDescr(versions->table), values, nulls);

	heap_insert(versions->table, tuple, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, NULL);
	(void) index_insert(versions->index, (Datum[]){values[COLUMN_RELID], values[COLUMN_KEY]}, nulls,
						&tuple->t_self, versions->table, UNIQUE_CHECK_NO, false,
						versions->index_info);
	heap_freetuple(tuple);
}

static void
delete_older(const char *table, int seconds)
{
	catalog_execute(
		psprintf("DELETE FROM ddlgate.%s WHERE at < now() - $1::integer * interval '1 s'", table),
		1, (const char *[]){psprintf("%d", seconds)});
}

void
versions_expire(void)
{
	if (!catalog_is_current())
		return;
	delete_older("row_version", versions_retention);
	delete_older("recent_column", versions_retention);
	if (journal_retention > 0)
		delete_older("conflict", journal_retention);
}
