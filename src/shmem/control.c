/*
 * control.c
 *		Asking for a replicat's worker, launching it, and sending it away.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "shmem/control.h"
#include "shmem/shared.h"
#include "shmem/shared_internal.h"

#define FIRST_RELAUNCH_MS 250
#define MAX_RELAUNCH_DOUBLINGS 5
#define ARRIVAL_TIMEOUT_MS 1000

bool
worker_enter(const char *name, const char *slot_name, const char *source)
{
	SharedProcess *entry;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_enter(MyDatabaseId, name);
	if (entry != NULL)
	{
		namestrcpy(&entry->slot_name, slot_name);
		shared_set_text(entry->source, source);
	}
	LWLockRelease(shared->lock);

	if (entry == NULL)
		ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("no room for replicat \"%s\" in shared memory", name),
				errhint("Raise ddlgate.max_processes and restart the server."));
	return entry != NULL;
}

void
worker_want(Oid database, const char *name)
{
	SharedProcess *entry;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_find(database, name);
	if (entry != NULL && !entry->wanted)
	{
		entry->wanted = true;
		entry->failed_launches = 0;
		entry->next_launch = 0;
		entry->error[0] = '\0';
	}
	LWLockRelease(shared->lock);
	shared_announce();
}

void
worker_await(const char *name)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), ARRIVAL_TIMEOUT_MS);

	for (;;)
	{
		uint64 count = shared_change_count();
		SharedProcess entry = shared_copy(name);
		long remaining = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline);

		if (entry.pid != 0 || !entry.wanted || entry.error[0] != '\0' || remaining == 0)
			return;
		shared_wait(count, remaining);
	}
}

/* Returns whether a worker is still there.  Under the lock its pid cannot be another's. */
static bool
dismiss_worker(Oid database, const char *name, bool *was_wanted)
{
	SharedProcess *entry;
	int pid = 0;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_find(database, name);
	if (entry != NULL && entry->pid != MyProcPid)
	{
		*was_wanted |= entry->wanted;
		entry->wanted = false;
		if (entry->pid != 0)
			kill(entry->pid, SIGTERM);
	}
	if (entry != NULL)
		pid = entry->pid;
	LWLockRelease(shared->lock);

	if (pid == MyProcPid)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("replicat \"%s\" cannot change itself", name));
	return pid != 0;
}

bool
worker_halt(Oid database, const char *name)
{
	bool was_wanted = false;

	for (;;)
	{
		uint64 count = shared_change_count();

		if (!dismiss_worker(database, name, &was_wanted))
			return was_wanted;
		shared_wait(count, -1);
	}
}

void
worker_wake(const char *name)
{
	const SharedProcess *entry;

	LWLockAcquire(shared->lock, LW_SHARED);
	entry = shared_find(MyDatabaseId, name);
	if (entry != NULL && entry->latch != NULL)
		SetLatch(entry->latch);
	LWLockRelease(shared->lock);
}

uint64
worker_request_sync(const char *name)
{
	SharedProcess *entry;
	uint64 ticket = PG_UINT64_MAX;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_find(MyDatabaseId, name);
	if (entry != NULL)
		ticket = ++entry->sync_ticket;
	LWLockRelease(shared->lock);

	worker_wake(name);
	return ticket;
}

/* Parallel workers and the maintenance worker come and go, so they do not count. */
static bool
is_lasting_worker(const PGPROC *proc)
{
	bool in_use = proc->procLatch.owner_pid != 0; /* its pid stays after it has gone */

	return in_use && proc->procgloballist == &ProcGlobal->bgworkerFreeProcs &&
		   proc->lockGroupLeader == NULL && proc->pid != shared->maintenance_pid;
}

int
worker_busy_count(void)
{
	int count = 0;

	LWLockAcquire(shared->lock, LW_SHARED);
	for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
		count += is_lasting_worker(&ProcGlobal->allProcs[i]);
	for (SharedProcess *entry = shared->processes; entry < shared_end(); entry++)
		count += entry->wanted && entry->pid == 0;
	LWLockRelease(shared->lock);
	return count;
}

static void
set_launcher_latch(int code, Datum latch)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	shared->launcher = (Latch *) DatumGetPointer(latch);
	LWLockRelease(shared->lock);
}

void
launcher_attach(void)
{
	on_shmem_exit(set_launcher_latch, PointerGetDatum(NULL));
	set_launcher_latch(0, PointerGetDatum(MyLatch));
}

static void
launch(SharedProcess *entry, TimestampTz now, LaunchFunction start)
{
	int doublings = Min(entry->failed_launches, MAX_RELAUNCH_DOUBLINGS);

	entry->failed_launches = doublings + 1;
	entry->next_launch = TimestampTzPlusMilliseconds(now, FIRST_RELAUNCH_MS << doublings);
	if (!start(entry->database, NameStr(entry->name)))
		shared_set_text(entry->error, "no background worker is free: raise max_worker_processes");
}

TimestampTz
worker_launch_wanted(TimestampTz now, LaunchFunction start)
{
	TimestampTz next = DT_NOEND;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	for (SharedProcess *entry = shared->processes; entry < shared_end(); entry++)
	{
		if (!entry->wanted || entry->pid != 0)
			continue;
		if (entry->next_launch <= now)
			launch(entry, now, start);
		next = Min(next, entry->next_launch);
	}
	LWLockRelease(shared->lock);
	return next;
}

/* Returns what the flag was before. */
static bool
set_maintenance(int pid, bool succeeded)
{
	bool had_succeeded;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	had_succeeded = shared->maintenance_succeeded;
	shared->maintenance_pid = pid;
	shared->maintenance_succeeded = succeeded;
	LWLockRelease(shared->lock);
	return had_succeeded;
}

void
maintenance_attach(void)
{
	set_maintenance(MyProcPid, false);
}

void
maintenance_succeed(void)
{
	set_maintenance(MyProcPid, true);
}

bool
maintenance_collect(void)
{
	return set_maintenance(0, false);
}
