/*
 * polling.c
 *		Looking for work outside the stream: reload_table, sequences, wait_for_sync.
 *
 * What is read from the source outside the stream agrees with the target's names and rows only when
 * the stream has come exactly as far as the source was then.  So a poll leaves a task that waits
 * for that position, and the next poll waits for the task.  No poll serves wait_for_sync while a
 * table has yet to be copied.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "protect/logging.h"
#include "remote/ask.h"
#include "shmem/live.h"
#include "store/catalog.h"
#include "store/handover.h"
#include "sync/sequences.h"
#include "worker/polling.h"

/* How soon to look again when a task has not finished. */
#define RETRY_MILLISECONDS 200

int sequence_poll_interval;

void
polling_init(Poller *poller, Applier *applier, const Source *source, SourceSnapshot *snapshot)
{
	*poller = (Poller){
		.applier = applier,
		.source = source_connect_again(source, false),
		.context =
			AllocSetContextCreate(CurrentMemoryContext, "ddlgate tasks", ALLOCSET_DEFAULT_SIZES),
	};
	poller->copier = copier_create(applier, poller->source, snapshot);
}

bool
polling_is_due(const Poller *poller, XLogRecPtr reached, TimestampTz now)
{
	if (polling_has_task(poller))
		return reached >= poller->task.position;
	return now >= poller->next_poll || live_call_count() != poller->calls;
}

long
polling_timeout(const Poller *poller, TimestampTz now)
{
	if (copier_is_active(poller->copier))
		return COPIER_STEP_MS;
	if (polling_has_task(poller))
		return RETRY_MILLISECONDS;

	/* A wait for the source may have taken the latch that announced a ticket. */
	if (polling_is_due(poller, InvalidXLogRecPtr, now))
		return 0;
	return TimestampDifferenceMilliseconds(now, poller->next_poll);
}

bool
polling_lets_pass(Poller *poller, WireMessage *message)
{
	poller->task.met_statement |= message->kind == WIRE_RECORD;
	return copier_lets_pass(poller->copier, message);
}

/* Sets the sequences that were read, and serves wait_for_sync. */
static void
finish_sync(Poller *poller, const Task *sync)
{
	if (sync->sequences != NIL)
		sequences_advance(poller->applier, sync->sequences);

	/* A statement may have renamed one after it was read.  Repeating more could go on for ever. */
	poller->repeated = !poller->repeated && sync->met_statement && sync->sequences != NIL &&
					   poller->ticket != poller->served;
	if (poller->repeated)
		poller->next_poll = 0;
	else if (!sync->is_partial)
		poller->served = poller->ticket;
}

static void
finish_task(Poller *poller)
{
	Task task = poller->task;

	Assert(!IsTransactionState());
	poller->task = (Task){0};
	finish_sync(poller, &task);
}

static Task
begin_sync(Poller *poller)
{
	Task sync = {0};
	bool is_copying = copier_is_busy(poller->copier);
	bool awaited = poller->ticket != poller->served && !is_copying;

	sync.sequences = sequences_read(poller->applier, poller->source, &sync.is_partial);
	sync.is_partial |= is_copying;
	poller->next_poll = TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(),
		awaited && sync.is_partial ? RETRY_MILLISECONDS : sequence_poll_interval);
	if (awaited || sync.sequences != NIL)
		sync.position = source_sync_point(poller->source);
	return sync;
}

/* A switchover may have been cut short between fencing the source and lifting the fence here. */
static void
follow_handover(const Poller *poller)
{
	const Applier *applier = poller->applier;
	const Handover *handover;

	catalog_begin();
	handover = fences_read() != NIL ? handover_read(applier->name) : NULL;
	if (handover && source_has_handed_over(poller->source, handover->token))
		handover_open(applier->link.replicat, poller->source->database_identity);
	catalog_commit();
}

void
polling_request_logging(const Applier *applier, Source *source)
{
	const Replicat *replicat = applier->link.replicat;
	const char *requests = logging_wanted(applier->rules);

	if (!ask_for_logging(source, replicat->extract, replicat->slot_name, requests) &&
		strstr(requests, "true") != NULL)
		ereport(
			WARNING,
			errmsg("ddlgate replicat \"%s\" cannot have its source log whole rows", applier->name),
			errhint("Give the tables that it filters REPLICA IDENTITY FULL there."));
}

static void
poll_source(Poller *poller)
{
	MemoryContextReset(poller->context);
	poller->calls = live_call_count();
	poller->ticket = live_sync_ticket();
	poller->loan = live_loan();
	copier_look(poller->copier);
	follow_handover(poller);
	if (poller->logged_for != poller->applier->rules_serial)
		polling_request_logging(poller->applier, poller->source);
	poller->logged_for = poller->applier->rules_serial;
	poller->task = begin_sync(poller);
}

void
polling_run(Poller *poller, XLogRecPtr reached)
{
	MemoryContext caller = MemoryContextSwitchTo(poller->context);

	applier_refresh_rules(poller->applier);
	applier_set_path(poller->applier, NIL);
	do
	{
		if (!polling_has_task(poller))
			poll_source(poller);
		if (polling_has_task(poller) && reached >= poller->task.position)
			finish_task(poller);
	} while (!polling_has_task(poller) && poller->next_poll == 0);
	/* By then a sequence that is still behind is a difference. */
	if (!polling_has_task(poller) && poller->loan.is_open)
		copier_lend(poller->copier, poller->loan.number);
	MemoryContextSwitchTo(caller);
}
