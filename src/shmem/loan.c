/*
 * loan.c
 *		A snapshot of the source, on its way from a replicat's worker to a verify.
 *
 * The inquirer asks.  The worker gets a snapshot, lets the stream come exactly to its position, and
 * offers it.  While the stream stands still, the inquirer imports that snapshot and takes one of
 * this database.  Then it closes the loan, and the stream goes on.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "shmem/control.h"
#include "shmem/loan.h"
#include "shmem/shared.h"
#include "shmem/shared_internal.h"

/* Takes the lock.  NULL if the replicat has been dropped, or the inquirer is another. */
static SharedProcess *
lock_entry(const char *name, int inquirer)
{
	SharedProcess *entry;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_find(MyDatabaseId, name);
	return entry != NULL && entry->inquirer == inquirer ? entry : NULL;
}

int
loan_claim(const char *name)
{
	SharedProcess *entry;
	int other;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_find(MyDatabaseId, name);
	other = entry ? entry->inquirer : 0;
	if (entry != NULL && other == 0)
	{
		entry->inquirer = MyProcPid;
		entry->inquiry = (InquiryProgress){0};
	}
	LWLockRelease(shared->lock);
	return other;
}

void
loan_release(const char *name)
{
	SharedProcess *entry = lock_entry(name, MyProcPid);

	if (entry != NULL)
	{
		entry->inquirer = 0;
		entry->loan = (Loan){entry->loan.number};
	}
	LWLockRelease(shared->lock);
}

void
loan_show(const char *name, const InquiryProgress *progress)
{
	SharedProcess *entry = lock_entry(name, MyProcPid);

	if (entry != NULL)
		entry->inquiry = *progress;
	LWLockRelease(shared->lock);
}

void
loan_ask(const char *name)
{
	SharedProcess *entry = lock_entry(name, MyProcPid);

	if (entry != NULL && !entry->loan.is_open)
		entry->loan = (Loan){entry->loan.number + 1, true};
	LWLockRelease(shared->lock);
	worker_wake(name);
}

bool
loan_close(const char *name, const char *snapshot)
{
	SharedProcess *entry = lock_entry(name, MyProcPid);
	bool was_on_offer = entry != NULL && namestrcmp(&entry->loan.snapshot, snapshot) == 0;

	if (was_on_offer)
		entry->loan = (Loan){entry->loan.number};
	LWLockRelease(shared->lock);
	worker_wake(name);
	return was_on_offer;
}

void
loan_offer(const char *name, uint64 number, const char *snapshot)
{
	SharedProcess *entry;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_find(MyDatabaseId, name);
	if (entry != NULL && entry->loan.is_open && (snapshot == NULL || entry->loan.number == number))
		namestrcpy(&entry->loan.snapshot, snapshot ? snapshot : "");
	LWLockRelease(shared->lock);
	shared_announce();
}
