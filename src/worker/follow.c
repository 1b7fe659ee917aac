/*
 * follow.c
 *		Following the source: one connection's worth of the replicat's loop.
 *
 * A group stays open only while more is waiting to be read, so grouping adds no delay to a link
 * that keeps up.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "apply/txn/position.h"
#include "shmem/live.h"
#include "worker/follow.h"
#include "worker/pause.h"

/* With this much WAL still to be decoded, the next transaction is worth a short sleep. */
#define BACKLOG_BYTES (256 * 1024)
#define BACKLOG_NAP_MICROSECONDS 1000

#define CLOSING_MILLISECONDS 1000

static void
settle(Stream *stream, XLogRecPtr reached)
{
	lanes_drain(&stream->lanes, &stream->receiver);
	dispatch_settle(&stream->dispatcher, reached);
}

static void
save_progress(Applier *applier)
{
	if (position_saved(applier) < applier->link.position.passed)
		position_save(applier);
}

/* By the time wait_for_sync returns, the source has been told and the status shows no lag. */
static void
run_tasks(Stream *stream, XLogRecPtr reached)
{
	Poller *poller = &stream->poller;
	uint64 served = poller->served;

	settle(stream, reached);
	polling_run(poller, poller->applier->link.position.passed);
	if (poller->served == served)
		return;
	save_progress(poller->applier);
	receiver_acknowledge(&stream->receiver, false);
	pgstat_report_stat(true);
	live_sync_served(poller->served);
}

/* When the last table is in, a poll brings the sequences and serves wait_for_sync. */
static void
run_copier(Stream *stream, XLogRecPtr reached)
{
	Poller *poller = &stream->poller;
	bool was_busy = copier_is_busy(poller->copier);

	settle(stream, reached);
	lanes_stop(&stream->lanes);
	applier_refresh_rules(poller->applier);
	applier_set_path(poller->applier, NIL);
	while (copier_step(poller->copier, reached, stream->dispatcher.source_end))
		worker_hold_still(&stream->receiver);
	if (was_busy && !copier_is_busy(poller->copier))
		poller->next_poll = 0;
}

static DispatchMode
choose_mode(const Replay *replay, XLogRecPtr commit_lsn, TimestampTz now)
{
	if (commit_lsn <= replay->careful_through || now < replay->careful_until)
		return DISPATCH_CAREFUL;
	return commit_lsn <= replay->alone_through ? DISPATCH_ALONE : DISPATCH_GROUPED;
}

static TimestampTz
due_time(const Applier *applier, const WireTransaction *transaction)
{
	return applier->rules->options.deferral > 0
			   ? transaction->commit_time + applier->rules->options.deferral * USECS_PER_SEC
			   : DT_NOBEGIN;
}

/* A source that shuts down waits for its walsender, which waits for us to read on.  So we hang up.
 */
static void
defer(Stream *stream, const WireTransaction *transaction)
{
	Applier *applier = stream->poller.applier;
	bool is_early = false;
	char reason[128];
	const char *refusal;

	settle(stream, transaction->commit_lsn);
	live_set_progress(applier->link.position.passed, transaction->source_end,
					  transaction->commit_time);
	for (applier_refresh_rules(applier); GetCurrentTimestamp() < due_time(applier, transaction);
		 applier_refresh_rules(applier))
	{
		if ((refusal = source_closing(stream->poller.source)) != NULL)
			ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
					errmsg("could not connect to the source: %s", refusal));
		if (polling_is_due(&stream->poller, transaction->commit_lsn, GetCurrentTimestamp()))
			run_tasks(stream, transaction->commit_lsn);
		is_early = true;
		snprintf(reason, sizeof(reason), "DEFERAPPLYINTERVAL holds the next transaction until %s",
				 timestamptz_to_str(due_time(applier, transaction)));
		live_set_waiting(reason);
		worker_hold_still(&stream->receiver);
	}
	if (is_early)
		live_set_waiting(NULL);
}

/* False if a lane has taken it. */
static bool
begin_transaction(Stream *stream, const WireBatch *batch, TimestampTz now)
{
	const WireTransaction *transaction = &batch->transaction;
	DispatchMode mode;

	if (now < due_time(stream->poller.applier, transaction) ||
		applier_rules_are_stale(stream->poller.applier))
	{
		defer(stream, transaction);
		now = GetCurrentTimestamp();
	}
	if (polling_is_due(&stream->poller, transaction->commit_lsn, now))
		run_tasks(stream, transaction->commit_lsn);
	if (copier_is_due(stream->poller.copier, transaction->commit_lsn, now))
	{
		run_copier(stream, transaction->commit_lsn);
		now = GetCurrentTimestamp();
	}
	mode = choose_mode(&stream->replay, transaction->commit_lsn, now);
	stream->backlog = transaction->source_end - transaction->end_lsn > BACKLOG_BYTES;
	if (mode == DISPATCH_GROUPED && !copier_is_active(stream->poller.copier) &&
		lanes_take(&stream->lanes, &stream->dispatcher, &stream->receiver, batch, now))
		return false;
	lanes_drain(&stream->lanes, &stream->receiver);
	dispatch_begin(&stream->dispatcher, batch, mode, now);
	return true;
}

static void
take_batch(Stream *stream, WireBatch *batch)
{
	Dispatcher *dispatcher = &stream->dispatcher;
	TimestampTz now = GetCurrentTimestamp();
	WireMessage message;

	if (batch->first && !begin_transaction(stream, batch, now))
	{
		receiver_acknowledge_if_due(&stream->receiver, now);
		return;
	}
	if (batch->has_ddl || dispatcher->applier->txn.place.commit_lsn == stream->replay.hold)
		receiver_hold(&stream->receiver, batch);
	if (dispatcher->skipping)
		dispatch_skipped(dispatcher, &batch->messages);
	while (!dispatcher->skipping && wire_get_message(&batch->messages, &message))
	{
		CHECK_FOR_INTERRUPTS();
		if (message.kind != WIRE_CHANGE && message.kind != WIRE_STAMP)
			lanes_forget_tables(&stream->lanes);
		if (polling_lets_pass(&stream->poller, &message))
			dispatch_message(dispatcher, &message);
	}
	if (batch->last)
		dispatch_commit(dispatcher, now);
	receiver_acknowledge_if_due(&stream->receiver, now);
}

/*
 * A source that shuts down ends its ordinary connections first.  Its walsender stays until all is
 * acknowledged, which pg_upgrade needs.
 */
static bool
see_source_out(Stream *stream)
{
	const char *refusal = source_closing(stream->poller.source);

	if (refusal == NULL)
		return false;
	live_set_fault(psprintf("could not connect to the source: %s", refusal));
	save_progress(stream->poller.applier);
	(void) receiver_wait(&stream->receiver, CLOSING_MILLISECONDS);
	return true;
}

/* Whoever sets the latch wants something, such as a reload. */
static void
idle(Stream *stream)
{
	Poller *poller = &stream->poller;
	XLogRecPtr reached = stream->receiver.reached;
	long timeout;
	int happened;

	settle(stream, reached);
	if (see_source_out(stream))
		return;
	if (polling_is_due(poller, reached, GetCurrentTimestamp()))
		run_tasks(stream, reached);
	if (copier_is_due(poller->copier, reached, GetCurrentTimestamp()))
		run_copier(stream, reached);
	lanes_stop_if_idle(&stream->lanes, GetCurrentTimestamp());
	timeout = idle_progress_save(&stream->idle, poller->applier, poller->source);
	pgstat_report_activity(STATE_IDLE, NULL);
	timeout = Min(timeout, polling_timeout(poller, GetCurrentTimestamp()));
	happened = receiver_wait(&stream->receiver, timeout);
	if (happened & WL_LATCH_SET)
		poller->next_poll = 0;
	if (happened & WL_TIMEOUT)
		pgstat_report_stat(false);
	if ((happened & WL_TIMEOUT) && (polling_has_task(poller) || copier_is_active(poller->copier)))
		receiver_acknowledge(&stream->receiver, true);
}

/* Waking for each transaction of a backlog costs both ends more than applying it. */
static void
wait_for_more(Stream *stream)
{
	if (stream->receiver.in_transaction)
		receiver_wait(&stream->receiver, PG_INT32_MAX);
	else if (stream->backlog)
		pg_usleep(BACKLOG_NAP_MICROSECONDS);
	else
		idle(stream);
	stream->backlog &= stream->receiver.in_transaction;
}

void
stream_follow(Stream *stream)
{
	MemoryContext batch_context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate batch", ALLOCSET_DEFAULT_SIZES);
	WireBatch batch;

	while (stream->dispatcher.in_hand ||
		   !(stream->dispatcher.skipping || stream->dispatcher.has_stopped))
	{
		MemoryContextSwitchTo(batch_context);
		MemoryContextReset(batch_context);
		worker_heed_signals();
		if (receiver_next(&stream->receiver, &batch))
			take_batch(stream, &batch);
		else
			wait_for_more(stream);
	}
}
