/*
 * table_stats.c
 *		Each replicat's counters for each of its tables, in shared memory.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "shmem/shared_internal.h"
#include "shmem/table_stats.h"

typedef struct TableTally
{
	TableStats stats;
	SubTransactionId subtransaction;
} TableTally;

static int max_tables = 10000;
static HTAB *tables;  /* under the lock of the processes' entries */
static List *tallies; /* in TopTransactionContext, oldest first */
static shmem_request_hook_type previous_request_hook;
static shmem_startup_hook_type previous_startup_hook;

static void
request_tables(void)
{
	if (previous_request_hook)
		previous_request_hook();
	RequestAddinShmemSpace(hash_estimate_size(max_tables, sizeof(TableStats)));
}

static void
attach_tables(void)
{
	HASHCTL control = {.keysize = offsetof(TableStats, counters), .entrysize = sizeof(TableStats)};

	if (previous_startup_hook)
		previous_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	tables = ShmemInitHash("ddlgate tables", max_tables, max_tables, &control,
						   HASH_ELEM | HASH_BLOBS | HASH_FIXED_SIZE);
	LWLockRelease(AddinShmemInitLock);
}

static void
publish(const TableStats *counted)
{
	bool found;
	TableStats *entry = hash_search(tables, counted, HASH_ENTER_NULL, &found);

	for (int i = 0; entry != NULL && i < TABLE_COUNTERS; i++)
		entry->counters[i] = (found ? entry->counters[i] : 0) + counted->counters[i];
}

static void
end_transaction(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_COMMIT && tallies != NIL)
	{
		LWLockAcquire(shared->lock, LW_EXCLUSIVE);
		foreach_ptr (const TableTally, tally, tallies)
			publish(&tally->stats);
		LWLockRelease(shared->lock);
	}
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		tallies = NIL;
}

static void
end_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *argument)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && tallies != NIL &&
		   ((const TableTally *) llast(tallies))->subtransaction >= id)
		tallies = list_delete_last(tallies);
}

void
table_stats_init(void)
{
	DefineCustomIntVariable("ddlgate.max_counted_tables",
							"Most rows of ddlgate.table_stats in all of this server's databases.",
							NULL, &max_tables, max_tables, 1, 10000000, PGC_POSTMASTER, 0, NULL,
							NULL, NULL);
	previous_request_hook = shmem_request_hook;
	shmem_request_hook = request_tables;
	previous_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_tables;
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(end_subtransaction, NULL);
}

void
table_stats_add(const char *process, Oid relid, const int64 *counts)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	TableTally *tally = palloc0(sizeof(TableTally));

	namestrcpy(&tally->stats.process, process);
	tally->stats.database = MyDatabaseId;
	tally->stats.relid = relid;
	memcpy(tally->stats.counters, counts + FIRST_TABLE_COUNTER, sizeof(tally->stats.counters));
	tally->subtransaction = GetCurrentSubTransactionId();
	tallies = lappend(tallies, tally);
	MemoryContextSwitchTo(caller);
}

List *
table_stats_list(void)
{
	List *copies = NIL;
	HASH_SEQ_STATUS scan;
	const TableStats *entry;

	LWLockAcquire(shared->lock, LW_SHARED);
	hash_seq_init(&scan, tables);
	while ((entry = hash_seq_search(&scan)) != NULL)
		if (entry->database == MyDatabaseId)
			copies = lappend(copies, memcpy(palloc(sizeof(TableStats)), entry, sizeof(TableStats)));
	LWLockRelease(shared->lock);
	return copies;
}

void
table_stats_forget(Oid database, const char *process, Oid relid)
{
	HASH_SEQ_STATUS scan;
	TableStats *entry;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	hash_seq_init(&scan, tables);
	while ((entry = hash_seq_search(&scan)) != NULL)
		if (entry->database == database &&
			(process == NULL || namestrcmp(&entry->process, process) == 0) &&
			(!OidIsValid(relid) || entry->relid == relid))
			(void) hash_search(tables, entry, HASH_REMOVE, NULL);
	LWLockRelease(shared->lock);
}
