/*
 * launcher.c
 *		The process that starts ddlgate's other background workers.
 *
 * It is connected to no database.  It launches a worker for each entry in shared memory that
 * wants one, waiting longer after each launch that comes to nothing.  It also runs a maintenance
 * worker, one at a time, in every database when it starts, and from then on in those that have
 * processes or whose last one failed.  It keeps nothing that it could not find after a restart.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "shmem/control.h"
#include "shmem/shared.h"
#include "store/journal.h"
#include "store/versions.h"
#include "worker/launcher.h"
#include "worker/registration.h"

#define LAUNCHER_RESTART_S 1
#define MAINTENANCE_BUSY_MS 1000
#define MAINTENANCE_RETRY_S 10
#define MAX_ROUND_INTERVAL_S 600

/* One maintenance worker for each database that needs it.  The lists are of database OIDs. */
typedef struct Round
{
	TimestampTz began;
	List *waiting; /* the first is being visited, if there is a maintenance worker */
	List *failed;
	BackgroundWorkerHandle *worker;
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

		/* A limit below -1 marks a database whose DROP was interrupted. */
		if (database->datallowconn && database->datconnlimit >= -1)
			databases = lappend_oid(databases, database->oid);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();
	MemoryContextSwitchTo(context);
	return databases;
}

static bool
has_processes(Oid database)
{
	List *entries = shared_copies(database);
	bool found = entries != NIL;

	list_free_deep(entries);
	return found;
}

/* Rounds come ten times in a retention period, so that history expires nearly on time. */
static TimestampTz
next_round(const Round *round)
{
	int seconds = round->failed ? MAINTENANCE_RETRY_S : MAX_ROUND_INTERVAL_S;

	if (journal_retention > 0)
		seconds = Min(seconds, Max(journal_retention / 10, 1));
	seconds = Min(seconds, Max(versions_retention / 10, 1));
	return round->began + seconds * USECS_PER_SEC;
}

static void
begin_round(Round *round, TimestampTz now)
{
	List *databases = connectable_databases();
	bool is_first = round->began == 0;

	foreach_oid (database, databases)
	{
		if (is_first || has_processes(database) || list_member_oid(round->failed, database))
			round->waiting = lappend_oid(round->waiting, database);
	}
	list_free(databases);
	list_free(round->failed);
	round->failed = NIL;
	round->began = now;
}

static void
collect_worker(Round *round)
{
	if (!maintenance_collect())
		round->failed = lappend_oid(round->failed, linitial_oid(round->waiting));
	round->waiting = list_delete_first(round->waiting);
	pfree(round->worker);
	round->worker = NULL;
}

/* Returns when to look again. */
static TimestampTz
run_maintenance(Round *round, TimestampTz now)
{
	pid_t pid;

	if (round->worker != NULL)
	{
		if (GetBackgroundWorkerPid(round->worker, &pid) != BGWH_STOPPED)
			return DT_NOEND;
		collect_worker(round);
	}
	if (round->waiting == NIL && next_round(round) <= now)
		begin_round(round, now);
	if (round->waiting == NIL)
		return next_round(round);

	round->worker = worker_launch_maintenance(linitial_oid(round->waiting));
	return round->worker ? DT_NOEND : TimestampTzPlusMilliseconds(now, MAINTENANCE_BUSY_MS);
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

	launcher_attach();
	MemoryContextSwitchTo(TopMemoryContext);

	for (;;)
	{
		TimestampTz now = GetCurrentTimestamp();
		TimestampTz next_launch = worker_launch_wanted(now, worker_launch_replicat);
		TimestampTz next_maintenance = run_maintenance(&round, now);

		sleep_until(Min(next_launch, next_maintenance));
	}
}
