/*
 * polling.c
 *		Looking for work outside the stream: reload_table, sequences, wait_for_sync.
 *
 * A poll queues a task, and the next one waits until that has finished.  A reload comes first, so
 * that wait_for_sync waits for it too.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "shmem/live.h"
#include "sync/sync.h"
#include "worker/polling.h"
#include "worker/reload_task.h"

/* How soon to look again when a task has not finished. */
#define RETRY_MILLISECONDS 200

/* Sets the sequences that were read, and serves wait_for_sync. */
typedef struct SyncTask
{
	Task task;
	Poller *poller;
	List *sequences;
	bool complete;		/* none was left out for being locked */
	bool met_statement; /* since they were read */
} SyncTask;

int sequence_poll_interval;

void
polling_init(Poller *poller, Applier *applier, const Source *source)
{
	*poller = (Poller){
		.applier = applier,
		.source = source_connect_again(source, false),
		.context =
			AllocSetContextCreate(CurrentMemoryContext, "ddlgate tasks", ALLOCSET_DEFAULT_SIZES),
	};
}

bool
polling_is_due(const Poller *poller, XLogRecPtr reached, TimestampTz now)
{
	if (poller->tasks != NIL)
		return tasks_are_due(poller->tasks, reached);
	return now >= poller->next_poll || live_sync_ticket() != poller->ticket;
}

long
polling_timeout(const Poller *poller, TimestampTz now)
{
	if (poller->tasks != NIL)
		return RETRY_MILLISECONDS;

	/* A wait for the source may have taken the latch that announced a ticket. */
	if (polling_is_due(poller, InvalidXLogRecPtr, now))
		return 0;
	return TimestampDifferenceMilliseconds(now, poller->next_poll);
}

static bool
note_statement(Task *task, WireMessage *message)
{
	((SyncTask *) task)->met_statement |= message->kind == WIRE_RECORD;
	return true;
}

static void
finish_sync(Task *task)
{
	SyncTask *sync = (SyncTask *) task;
	Poller *poller = sync->poller;

	if (sync->sequences != NIL)
		sequences_advance(poller->applier, sync->sequences);

	/* A statement may have renamed one after it was read.  Repeating more could go on for ever. */
	poller->repeated = !poller->repeated && sync->met_statement && sync->sequences != NIL &&
					   poller->ticket != poller->served;
	if (poller->repeated)
		poller->next_poll = 0;
	else if (sync->complete)
		poller->served = poller->ticket;
}

/* NULL if there is nothing to wait for. */
static Task *
begin_sync(Poller *poller)
{
	SyncTask *sync = palloc0(sizeof(SyncTask));
	bool awaited = poller->ticket != poller->served;

	sync->poller = poller;
	sync->sequences = sequences_read(poller->applier, poller->source);
	sync->complete = !sequences_were_locked();
	poller->next_poll = TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(),
		awaited && !sync->complete ? RETRY_MILLISECONDS : sequence_poll_interval);
	if (!awaited && sync->sequences == NIL)
		return NULL;
	sync->task = (Task){source_sync_point(poller->source), note_statement, finish_sync};
	return &sync->task;
}

static void
poll_source(Poller *poller)
{
	Task *task;

	MemoryContextReset(poller->context);
	poller->ticket = live_sync_ticket();
	poller->next_poll = 0;
	task = reload_task_begin(poller->applier);
	if (task == NULL)
		task = begin_sync(poller);
	if (task != NULL)
		tasks_add(&poller->tasks, task);
}

void
polling_run(Poller *poller, XLogRecPtr reached)
{
	MemoryContext caller = MemoryContextSwitchTo(poller->context);

	applier_refresh_rules(poller->applier);
	applier_set_path(poller->applier, NIL);
	do
	{
		if (poller->tasks == NIL)
			poll_source(poller);
		tasks_finish(&poller->tasks, reached);
	} while (poller->tasks == NIL && poller->next_poll == 0);
	MemoryContextSwitchTo(caller);
}
