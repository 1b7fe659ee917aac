/*
 * row_hash.c
 *		An index in memory, for a table that has none that tells its rows apart.
 *
 * Without it, each change to such a table costs a scan.  It keeps 16 bytes for a row and at most 8
 * more for its bucket, and only speeds a search up: a row that it lacks is still found by scanning.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "common/hashfn.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_hash.h"

#define FIRST_CAPACITY 1024

/* That is 1.25 GB.  Rows beyond it are left out. */
#define MOST_ENTRIES ((uint32) 1 << 26)

/* Entries are numbered from 1, so that 0 ends a chain. */
typedef struct Entry
{
	uint32 hash;
	uint32 next;
	ItemPointerData tid;
} Entry;

struct RowHash
{
	const Bitmapset *columns;
	FmgrInfo *outputs; /* by column; fn_oid is invalid where the stored bytes are hashed */
	MemoryContext scratch;
	uint32 count;
	uint32 capacity; /* of both arrays, a power of two */
	Entry *entries;
	uint32 *buckets;

	/* of the search in hand */
	uint32 wanted;
	uint32 *link; /* that leads to the entry last returned, or to the first one to try */
	bool returned;
};

/* Most types can store one value in several ways, but print it in one. */
static uint32
hash_row(RowHash *hash, TupleTableSlot *row)
{
	MemoryContext caller = MemoryContextSwitchTo(hash->scratch);
	uint32 sum = 0;

	slot_getallattrs(row);
	for (int column = -1; (column = bms_next_member(hash->columns, column)) >= 0;)
	{
		Form_pg_attribute attribute = TupleDescAttr(row->tts_tupleDescriptor, column - 1);
		FmgrInfo *output = &hash->outputs[column - 1];
		Datum value = row->tts_values[column - 1];

		if (row->tts_isnull[column - 1])
			sum = hash_combine(sum, 0);
		else if (OidIsValid(output->fn_oid))
			sum = hash_combine(
				sum,
				datum_image_hash(CStringGetDatum(OutputFunctionCall(output, value)), false, -2));
		else
			sum = hash_combine(
				sum,
				hash_bytes_uint32((uint32) value ^
								  (attribute->attlen > 4 ? (uint32) ((uint64) value >> 32) : 0)));
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(hash->scratch);
	return sum;
}

static void
link_entry(RowHash *hash, uint32 number)
{
	uint32 *bucket = &hash->buckets[hash->entries[number].hash & (hash->capacity - 1)];

	hash->entries[number].next = *bucket;
	*bucket = number;
}

static void
grow(RowHash *hash)
{
	hash->capacity *= 2;
	hash->entries = repalloc_huge(hash->entries, hash->capacity * sizeof(Entry));
	hash->buckets = repalloc_huge(hash->buckets, hash->capacity * sizeof(uint32));
	memset(hash->buckets, 0, hash->capacity * sizeof(uint32));
	for (uint32 number = 1; number <= hash->count; number++)
		if (ItemPointerIsValid(&hash->entries[number].tid))
			link_entry(hash, number);
}

void
row_hash_add(RowHash *hash, TupleTableSlot *row)
{
	if (hash->count + 1 == MOST_ENTRIES)
		return;
	if (hash->count + 1 == hash->capacity)
		grow(hash);
	hash->entries[hash->count + 1] = (Entry){.hash = hash_row(hash, row), .tid = row->tts_tid};
	link_entry(hash, ++hash->count);
}

static void
choose_methods(RowHash *hash, TupleDesc columns)
{
	hash->outputs = palloc0(columns->natts * sizeof(FmgrInfo));
	for (int column = -1; (column = bms_next_member(hash->columns, column)) >= 0;)
	{
		Oid output;
		bool varlena;

		getTypeOutputInfo(TupleDescAttr(columns, column - 1)->atttypid, &output, &varlena);
		if (!TupleDescAttr(columns, column - 1)->attbyval || output == F_FLOAT4OUT ||
			output == F_FLOAT8OUT)
			fmgr_info(output, &hash->outputs[column - 1]);
	}
}

RowHash *
row_hash_build(Relation relation, const Bitmapset *columns)
{
	RowHash *hash = palloc0(sizeof(RowHash));
	TableScanDesc scan = table_beginscan_strat(relation, SnapshotSelf, 0, NULL, true, false);
	TupleTableSlot *row = table_slot_create(relation, NULL);

	hash->columns = columns;
	hash->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate row hash", ALLOCSET_DEFAULT_SIZES);
	hash->capacity = FIRST_CAPACITY;
	hash->entries = palloc(FIRST_CAPACITY * sizeof(Entry));
	hash->buckets = palloc0(FIRST_CAPACITY * sizeof(uint32));
	choose_methods(hash, row->tts_tupleDescriptor);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		CHECK_FOR_INTERRUPTS();
		row_hash_add(hash, row);
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	return hash;
}

void
row_hash_start(RowHash *hash, TupleTableSlot *wanted)
{
	hash->wanted = hash_row(hash, wanted);
	hash->link = &hash->buckets[hash->wanted & (hash->capacity - 1)];
	hash->returned = false;
}

bool
row_hash_next(RowHash *hash, ItemPointer tid)
{
	while (*hash->link != 0 && (hash->returned || hash->entries[*hash->link].hash != hash->wanted))
	{
		hash->link = &hash->entries[*hash->link].next;
		hash->returned = false;
	}
	hash->returned = *hash->link != 0;
	if (hash->returned)
		*tid = hash->entries[*hash->link].tid;
	return hash->returned;
}

void
row_hash_remove(RowHash *hash)
{
	Entry *entry = &hash->entries[*hash->link];

	Assert(hash->returned);
	ItemPointerSetInvalid(&entry->tid);
	*hash->link = entry->next;
	hash->returned = false;
}
