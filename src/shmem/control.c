/*
 * control.c
 *		Asking for a replicat's worker, and sending it away.
 */
#include "postgres.h"

#include <signal.h>

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/timestamp.h"

#include "shmem/control.h"
#include "shmem/shared.h"

/* The advisory lock functions use 1 and 2, so no role can take these locks. */
#define PROCESS_LOCK_SPACE 0xDD16

#define ARRIVAL_TIMEOUT_MS 1000

void
process_lock(const char *name, LOCKMODE mode)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, string_hash(name, NAMEDATALEN), PROCESS_LOCK_SPACE);
	LockAcquire(&tag, mode, false, false);
	AcceptInvalidationMessages();
}

bool
worker_enrol(const ReplicatState *state)
{
	SharedProcess *entry;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_enter(MyDatabaseId, state->name);
	if (entry != NULL)
	{
		namestrcpy(&entry->slot_name, state->copied ? "" : state->slot_name);
		shared_set_text(entry->source, state->source);
	}
	LWLockRelease(shared->lock);

	if (entry == NULL)
		ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("no room for replicat \"%s\" in shared memory", state->name),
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

/* Parallel workers and the scout come and go, so they do not count. */
static bool
is_lasting_worker(const PGPROC *proc)
{
	bool in_use = proc->procLatch.owner_pid != 0; /* its pid stays after it has gone */

	return in_use && proc->procgloballist == &ProcGlobal->bgworkerFreeProcs &&
		   proc->lockGroupLeader == NULL && proc->pid != shared->scout_pid;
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
