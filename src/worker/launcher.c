/*
 * launcher.c
 *		The process that starts ddlgate's other background workers.
 *
 * It is connected to no database.  It launches a worker for each entry in shared memory that
 * wants one, waiting longer after each launch that comes to nothing.  It also sends a scout, one
 * at a time, into every database when it starts, and from then on into those that have processes
 * or whose last scout failed.  It keeps nothing that it could not find again after a restart.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "shmem/shared.h"
#include "store/journal.h"
#include "worker/launcher.h"
#include "worker/workers.h"

#define FIRST_RELAUNCH_MS 250
#define MAX_RELAUNCH_DOUBLINGS 5
#define LAUNCHER_RESTART_S 1
#define SCOUT_BUSY_MS 1000
#define SCOUT_RETRY_S 10
#define MAX_ROUND_INTERVAL_S 600

/* A round of scouts.  The lists are of database OIDs. */
typedef struct Round
{
	TimestampTz began;
	List *waiting; /* the first is being visited, if there is a scout */
	List *failed;
	BackgroundWorkerHandle *scout;
} Round;

extern PGDLLEXPORT void ddlgate_launcher_main(Datum argument);

void
launcher_init(void)
{
	BackgroundWorker worker = worker_definition("ddlgate launcher", "ddlgate_launcher_main");

	worker.bgw_restart_time = LAUNCHER_RESTART_S;
	if (!IsBinaryUpgrade)
		RegisterBackgroundWorker(&worker);
}

static List *
connectable_databases(void)
{
	MemoryContext context = CurrentMemoryContext;
	List *databases = NIL;
	Relation catalog;
	TableScanDesc scan;
	HeapTuple tuple;

	StartTransactionCommand();
	catalog = table_open(DatabaseRelationId, AccessShareLock);
	scan = table_beginscan_catalog(catalog, 0, NULL);
	MemoryContextSwitchTo(context);
	while (HeapTupleIsValid(tuple = heap_getnext(scan, ForwardScanDirection)))
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		/* Below -1, it is half dropped. */
		if (database->datallowconn && database->datconnlimit >= -1)
			databases = lappend_oid(databases, database->oid);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();
	MemoryContextSwitchTo(context);
	return databases;
}

static void
launch(SharedProcess *entry, TimestampTz now)
{
	int doublings = Min(entry->failed_launches, MAX_RELAUNCH_DOUBLINGS);

	entry->failed_launches = doublings + 1;
	entry->next_launch = TimestampTzPlusMilliseconds(now, FIRST_RELAUNCH_MS << doublings);
	if (!worker_launch_replicat(entry->database, NameStr(entry->name)))
		shared_set_text(entry->error, "no background worker is free: raise max_worker_processes");
}

/* Returns when to look again. */
static TimestampTz
launch_replicats(TimestampTz now)
{
	TimestampTz next = DT_NOEND;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	for (SharedProcess *entry = shared->processes; entry < shared_end(); entry++)
	{
		if (!entry->wanted || entry->pid != 0)
			continue;
		if (entry->next_launch <= now)
			launch(entry, now);
		next = Min(next, entry->next_launch);
	}
	LWLockRelease(shared->lock);
	return next;
}

static bool
has_processes(Oid database)
{
	bool found = false;

	LWLockAcquire(shared->lock, LW_SHARED);
	for (SharedProcess *entry = shared->processes; entry < shared_end(); entry++)
		found |= entry->database == database;
	LWLockRelease(shared->lock);
	return found;
}

/* Rows outlive their retention by a tenth of it at most, within these bounds. */
static TimestampTz
next_round(const Round *round)
{
	int seconds = round->failed ? SCOUT_RETRY_S : MAX_ROUND_INTERVAL_S;

	if (journal_retention > 0)
		seconds = Min(seconds, Max(journal_retention / 10, 1));
	return round->began + seconds * USECS_PER_SEC;
}

static void
begin_round(Round *round, TimestampTz now)
{
	List *databases = connectable_databases();
	bool is_first = round->began == 0;
	ListCell *cell;

	foreach (cell, databases)
	{
		Oid database = lfirst_oid(cell);

		if (is_first || has_processes(database) || list_member_oid(round->failed, database))
			round->waiting = lappend_oid(round->waiting, database);
	}
	list_free(databases);
	list_free(round->failed);
	round->failed = NIL;
	round->began = now;
}

static void
collect_scout(Round *round)
{
	bool succeeded;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	succeeded = shared->scout_succeeded;
	shared->scout_succeeded = false;
	shared->scout_pid = 0;
	LWLockRelease(shared->lock);

	if (!succeeded)
		round->failed = lappend_oid(round->failed, linitial_oid(round->waiting));
	round->waiting = list_delete_first(round->waiting);
	pfree(round->scout);
	round->scout = NULL;
}

/* Returns when to look again. */
static TimestampTz
send_scouts(Round *round, TimestampTz now)
{
	pid_t pid;

	if (round->scout != NULL)
	{
		if (GetBackgroundWorkerPid(round->scout, &pid) != BGWH_STOPPED)
			return DT_NOEND;
		collect_scout(round);
	}
	if (round->waiting == NIL && next_round(round) <= now)
		begin_round(round, now);
	if (round->waiting == NIL)
		return next_round(round);

	round->scout = worker_launch_scout(linitial_oid(round->waiting));
	return round->scout ? DT_NOEND : TimestampTzPlusMilliseconds(now, SCOUT_BUSY_MS);
}

static void
set_launcher_latch(int code, Datum latch)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	shared->launcher = (Latch *) DatumGetPointer(latch);
	LWLockRelease(shared->lock);
}

static void
sleep_until(TimestampTz time)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz latest = now + MAX_ROUND_INTERVAL_S * USECS_PER_SEC;

	WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
			  TimestampDifferenceMilliseconds(now, Min(time, latest)), PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);

	/* A code other than 0 has the postmaster start it again, unless it is shutting down. */
	if (ShutdownRequestPending)
		proc_exit(1);
	CHECK_FOR_INTERRUPTS();
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
}

void
ddlgate_launcher_main(Datum argument)
{
	Round round = {0};

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	SetConfigOption("application_name", MyBgworkerEntry->bgw_name, PGC_SUSET, PGC_S_OVERRIDE);

	on_shmem_exit(set_launcher_latch, PointerGetDatum(NULL));
	set_launcher_latch(0, PointerGetDatum(MyLatch));
	MemoryContextSwitchTo(TopMemoryContext);

	for (;;)
	{
		TimestampTz now = GetCurrentTimestamp();
		TimestampTz next_launch = launch_replicats(now);
		TimestampTz next_scout = send_scouts(&round, now);

		sleep_until(Min(next_launch, next_scout));
	}
}
