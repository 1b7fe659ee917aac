/*
 * stats.c
 *		Each process's counters.
 *
 * A transaction sums its counts for each process and subtransaction level, and adds them to
 * shared memory when it commits.  One that is prepared counts as committed: no hook would tell
 * this connection what becomes of it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "shmem/shared_internal.h"
#include "shmem/stats.h"

typedef struct Tally
{
	struct Tally *next;
	int level;
	NameData process;
	int64 counters[COUNTER_COUNT];
} Tally;

/* In TopTransactionContext, deepest level first. */
static Tally *tallies;

static Tally *
find_tally(const char *process, int level)
{
	for (Tally *tally = tallies; tally != NULL && tally->level >= level; tally = tally->next)
	{
		if (tally->level == level && strcmp(NameStr(tally->process), process) == 0)
			return tally;
	}
	return NULL;
}

static void
add_counters(int64 *sums, const int64 *amounts)
{
	for (int i = 0; i < COUNTER_COUNT; i++)
		sums[i] += amounts[i];
}

static void
publish_counters(const char *process, const int64 *amounts)
{
	SharedProcess *entry;

	if (shared == NULL)
		return;
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	entry = shared_enter(MyDatabaseId, process);
	if (entry != NULL)
		add_counters(entry->counters, amounts);
	LWLockRelease(shared->lock);
}

static void
end_transaction(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE)
	{
		for (const Tally *tally = tallies; tally != NULL; tally = tally->next)
			publish_counters(NameStr(tally->process), tally->counters);
	}
	else if (event != XACT_EVENT_ABORT)
		return;
	tallies = NULL;
}

/* Unlink the tallies of a level and below. */
static Tally *
take_tallies(int level)
{
	Tally *taken = NULL;

	while (tallies != NULL && tallies->level >= level)
	{
		Tally *tally = tallies;

		tallies = tally->next;
		tally->next = taken;
		taken = tally;
	}
	return taken;
}

static void
hand_to_parent(Tally *tally)
{
	Tally *parent = find_tally(NameStr(tally->process), tally->level - 1);

	if (parent != NULL)
	{
		add_counters(parent->counters, tally->counters);
		pfree(tally);
		return;
	}
	tally->level--;
	tally->next = tallies;
	tallies = tally;
}

static void
end_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *argument)
{
	Tally *next;

	if (event != SUBXACT_EVENT_COMMIT_SUB && event != SUBXACT_EVENT_ABORT_SUB)
		return;
	for (Tally *tally = take_tallies(GetCurrentTransactionNestLevel()); tally != NULL; tally = next)
	{
		next = tally->next;
		if (event == SUBXACT_EVENT_COMMIT_SUB)
			hand_to_parent(tally);
		else
			pfree(tally);
	}
}

static Tally *
start_tally(const char *process, int level)
{
	Tally *tally = MemoryContextAllocZero(TopTransactionContext, sizeof(Tally));

	namestrcpy(&tally->process, process);
	tally->level = level;
	tally->next = tallies;
	tallies = tally;
	return tally;
}

void
stats_add(const char *process, Counter counter, int64 amount)
{
	int level = GetCurrentTransactionNestLevel();
	Tally *tally = find_tally(process, level);

	if (tally == NULL)
		tally = start_tally(process, level);
	tally->counters[counter] += amount;
}

void
stats_add_now(const char *process, Counter counter, int64 amount)
{
	int64 amounts[COUNTER_COUNT] = {0};

	amounts[counter] = amount;
	publish_counters(process, amounts);
}

void
stats_init(void)
{
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(end_subtransaction, NULL);
}
