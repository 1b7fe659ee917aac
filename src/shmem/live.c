/*
 * live.c
 *		A worker's own entry in shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "shmem/live.h"
#include "shmem/shared.h"
#include "shmem/shared_internal.h"

/* A worker that lasted this long did not fail to start, so the next one need not wait. */
#define HEALTHY_LIFETIME_MS 5000

static SharedProcess *mine;

/* Registered before the database connection, so it runs once locks and origin are released. */
static void
detach(int code, Datum argument)
{
	bool lasted =
		TimestampDifferenceExceeds(MyStartTimestamp, GetCurrentTimestamp(), HEALTHY_LIFETIME_MS);

	LWLockReleaseAll();
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	mine->pid = 0;
	mine->latch = NULL;
	if (lasted)
		mine->failed_launches = 0;
	LWLockRelease(shared->lock);
	shared_announce();
}

bool
live_attach(Oid database, const char *name)
{
	SharedProcess *entry;

	Assert(mine == NULL);
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_find(database, name);
	if (entry != NULL && entry->wanted && entry->pid == 0)
	{
		mine = entry;
		mine->pid = MyProcPid;
		mine->latch = MyLatch;
		mine->error[0] = mine->waiting[0] = '\0';
		on_shmem_exit(detach, 0);
	}
	LWLockRelease(shared->lock);
	shared_announce();
	return mine != NULL;
}

void
live_retire(void)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	mine->wanted = false;
	LWLockRelease(shared->lock);
}

void
live_set_fault(const char *error)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	if ((mine->error[0] != '\0') != (error != NULL))
		mine->fault_changed_at = GetCurrentTimestamp();
	shared_set_text(mine->error, error);
	mine->waiting[0] = '\0';
	LWLockRelease(shared->lock);
}

void
live_set_waiting(const char *reason)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	shared_set_text(mine->waiting, reason);
	LWLockRelease(shared->lock);
}

void
live_set_progress(XLogRecPtr applied, XLogRecPtr source_end, TimestampTz behind_since)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	if (applied > mine->applied)
	{
		mine->applied = applied;
		mine->failed_launches = 0;
	}
	mine->source_end = source_end;
	mine->behind_since = behind_since;
	LWLockRelease(shared->lock);
}

uint64
live_sync_ticket(void)
{
	uint64 ticket;

	LWLockAcquire(shared->lock, LW_SHARED);
	ticket = mine->sync_ticket;
	LWLockRelease(shared->lock);
	return ticket;
}

void
live_sync_served(uint64 ticket)
{
	bool is_news;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	is_news = ticket > mine->sync_served;
	if (is_news)
		mine->sync_served = ticket;
	LWLockRelease(shared->lock);
	if (is_news)
		shared_announce();
}

Loan
live_loan(void)
{
	Loan loan;

	LWLockAcquire(shared->lock, LW_SHARED);
	loan = mine->loan;
	LWLockRelease(shared->lock);
	return loan;
}

uint64
live_call_count(void)
{
	uint64 count;

	LWLockAcquire(shared->lock, LW_SHARED);
	count = mine->sync_ticket + mine->loan.number;
	LWLockRelease(shared->lock);
	return count;
}

void
live_forget_progress(void)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	mine->applied = mine->source_end = InvalidXLogRecPtr;
	LWLockRelease(shared->lock);
}
