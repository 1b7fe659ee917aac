/*
 * receiver.c
 *		The stream as it comes from the source's walsender, and the answers that go back.
 *
 * A position is acknowledged only once the target's WAL has it on disk, and on the standbys that
 * must have it.  Commits do not wait for the disk, so one flush serves all those since the last.
 *
 * A replicat that is busy with one statement cannot answer, and after wal_sender_timeout the source
 * hangs up.  That is left so, since a walsender with no timeout would hold up its server's
 * shutdown.  receiver_hold makes it harmless instead.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "libpq/pqformat.h"
#include "replication/walreceiver.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "apply/txn/position.h"
#include "remote/connection.h"
#include "util/spool.h"
#include "worker/receiver.h"

#define ACKNOWLEDGE_MILLISECONDS 200

/* A walsender that is passing over WAL says how far it is only when asked. */
#define LONGEST_QUIET_MILLISECONDS 5000

/* The streaming replication protocol's messages, and what stands before their contents. */
#define MESSAGE_DATA 'w'
#define MESSAGE_KEEPALIVE 'k'
#define MESSAGE_STATUS 'r'
#define DATA_HEADER_LENGTH (1 + 3 * (int) sizeof(int64))
#define KEEPALIVE_LENGTH (2 + 2 * (int) sizeof(int64))

void
receiver_open(Receiver *receiver, Applier *applier, Source *source, const char *identity)
{
	const Replicat *replicat = applier->link.replicat;
	XLogRecPtr start = applier->link.position.passed;
	const char *command =
		psprintf("START_REPLICATION SLOT %s LOGICAL %X/%X (" WIRE_OPTION_VERSION
				 " '%d', " WIRE_OPTION_CAPABILITIES " '%s', " WIRE_OPTION_EXTRACT
				 " %s, " WIRE_OPTION_DESTINATION " %s)",
				 quote_identifier(replicat->slot_name), LSN_FORMAT_ARGS(start),
				 source->format.version, wire_capability_names(source->format.capabilities),
				 quote_literal_cstr(replicat->extract), quote_literal_cstr(identity));

	*receiver = (Receiver){.applier = applier,
						   .source = source,
						   .context = CurrentMemoryContext,
						   .start = start,
						   .reached = start};
	if (PQresultStatus(source_use_slot(source, command, wal_receiver_timeout)) != PGRES_COPY_BOTH)
		wire_corrupt("it did not start");
}

bool
receiver_got_further(const Receiver *receiver)
{
	return receiver->source && receiver->applier->link.position.passed > receiver->start;
}

static void
release_held(Receiver *receiver)
{
	BufFile *held = receiver->held;

	receiver->held = NULL;
	if (held)
		BufFileClose(held);
}

void
receiver_close(Receiver *receiver)
{
	release_held(receiver);
	*receiver = (Receiver){0};
}

/*
 * A source that shuts down waits until the flushed position is all that it sent, or the written one
 * if it is told of no other.  So it is told of none while a standby of the target holds that back.
 */
void
receiver_acknowledge(Receiver *receiver, bool ask_for_position)
{
	const Position *position = &receiver->applier->link.position;
	XLogRecPtr saved = position_saved(receiver->applier);
	XLogRecPtr before = receiver->acknowledged;
	bool is_held;
	StringInfoData status;

	XLogFlush(position->local);
	receiver->reported = position->passed;
	receiver->acknowledged = standbys_release(&receiver->unacknowledged, saved, position->local);
	is_held = receiver->acknowledged < saved && receiver->acknowledged == before;
	initStringInfo(&status);
	pq_sendbyte(&status, MESSAGE_STATUS);
	pq_sendint64(&status, receiver->reported);
	pq_sendint64(&status, is_held ? InvalidXLogRecPtr : receiver->acknowledged);
	pq_sendint64(&status, receiver->reported);
	receiver->acknowledged_at = GetCurrentTimestamp();
	pq_sendint64(&status, receiver->acknowledged_at);
	pq_sendbyte(&status, ask_for_position);
	connection_send(receiver->source->connection, status.data, status.len);
	pfree(status.data);
	receiver->answer_is_due = false;
}

static bool
has_news(const Receiver *receiver)
{
	return receiver->applier->link.position.passed > receiver->reported ||
		   position_saved(receiver->applier) > receiver->acknowledged;
}

/* Inside a transaction the walsender's request for an answer may be stuck behind its data. */
void
receiver_acknowledge_if_due(Receiver *receiver, TimestampTz now)
{
	if (receiver->answer_is_due ||
		(TimestampDifferenceExceeds(receiver->acknowledged_at, now, ACKNOWLEDGE_MILLISECONDS) &&
		 (receiver->in_transaction || has_news(receiver))))
		receiver_acknowledge(receiver, false);
}

/* Both kinds of message have the source's clock, at different places. */
static void
note_clock(Receiver *receiver, StringInfo message, int offset)
{
	SavedPosition *saved = &receiver->applier->link.position.saved;
	TimestampTz sent_at;

	message->cursor = offset;
	sent_at = pq_getmsgint64(message);
	saved->heard_at = Max(saved->heard_at, sent_at);
}

static void
note_keepalive(Receiver *receiver, StringInfo message)
{
	XLogRecPtr sent;

	message->cursor = 1;
	sent = pq_getmsgint64(message);
	note_clock(receiver, message, message->cursor);
	if (!receiver->in_transaction)
		receiver->reached = Max(receiver->reached, sent);
	receiver->answer_is_due |= message->data[KEEPALIVE_LENGTH - 1] != 0;
}

/* A transaction that came twice would be applied twice. */
static void
check_order(Receiver *receiver, const WireBatch *batch)
{
	const WireTransaction *transaction = &batch->transaction;

	if (batch->first == receiver->in_transaction)
		wire_corrupt(batch->first ? "a transaction has no end" : "a transaction has no start");
	if (batch->first && transaction->commit_lsn < receiver->reached)
		wire_corrupt("a transaction comes out of order");
	if (!batch->first && TransactionIdIsValid(transaction->xid) &&
		transaction->xid != receiver->xid)
		wire_corrupt("a batch belongs to another transaction");
	if (batch->cut_start != receiver->cut.cut_end || (batch->cut_end && batch->last))
		wire_corrupt("a cut batch lacks a piece");
	if (batch->first)
	{
		receiver->reached = transaction->end_lsn;
		receiver->xid = transaction->xid;
	}
	receiver->in_transaction = !batch->last;
}

/* Collect a piece of a cut batch.  True if it was the last, which is then made the whole. */
static bool
join_piece(Receiver *receiver, WireBatch *piece)
{
	MemoryContext caller = MemoryContextSwitchTo(receiver->context);
	StringInfo pieces = &receiver->pieces;

	if (!piece->cut_start)
	{
		receiver->cut = *piece;
		receiver->cut.transaction.path = NIL;
		foreach_ptr (const char, step, piece->first ? piece->transaction.path : NIL)
			receiver->cut.transaction.path = lappend(receiver->cut.transaction.path, pstrdup(step));
		initStringInfo(pieces);
	}
	MemoryContextSwitchTo(caller);
	appendBinaryStringInfo(pieces, piece->messages.next,
						   (int) (piece->messages.end - piece->messages.next));
	if (piece->cut_end)
		return false;
	piece->first = receiver->cut.first;
	piece->transaction = receiver->cut.transaction;
	piece->messages.next = pieces->data;
	piece->messages.end = pieces->data + pieces->len;
	receiver->cut = (WireBatch){0};
	return true;
}

/* A walsender ends the stream in good order only when its server shuts down. */
static void
report_end(Receiver *receiver)
{
	if (!IsTransactionState() && receiver->acknowledged == receiver->reached)
	{
		receiver->applier->link.position.saved.source_drained = true;
		position_save(receiver->applier);
		XLogFlush(receiver->applier->link.position.local);
	}
	ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE), errmsg("the source ended the stream"));
}

/* The next batch from the network, if all of it has come. */
static bool
receive(Receiver *receiver, WireBatch *batch)
{
	StringInfoData raw;

	if (receiver->pieces.data && !receiver->cut.cut_end)
	{
		pfree(receiver->pieces.data);
		receiver->pieces.data = NULL;
	}
	while ((raw.len = connection_receive(receiver->source->connection, &raw.data)) > 0)
	{
		receiver->silence = 0;
		if (raw.data[0] == MESSAGE_KEEPALIVE && raw.len == KEEPALIVE_LENGTH)
		{
			note_keepalive(receiver, &raw);
			continue;
		}
		if (raw.data[0] != MESSAGE_DATA || raw.len <= DATA_HEADER_LENGTH)
			wire_corrupt("a message is neither data nor a keepalive");
		note_clock(receiver, &raw, DATA_HEADER_LENGTH - sizeof(int64));
		wire_get_batch(&(WireReader){raw.data + DATA_HEADER_LENGTH, raw.data + raw.len,
									 receiver->source->encoding},
					   batch);
		check_order(receiver, batch);
		if (!(batch->cut_start || batch->cut_end) || join_piece(receiver, batch))
			return true;
		receiver_acknowledge_if_due(receiver, GetCurrentTimestamp());
	}
	if (raw.len == COPY_ENDED)
		report_end(receiver);
	return false;
}

bool
receiver_next(Receiver *receiver, WireBatch *batch)
{
	StringInfoData messages;

	if (receiver->held == NULL)
		return receive(receiver, batch);
	messages = spool_read(receiver->held);
	*batch = (WireBatch){
		.last = --receiver->held_batches == 0,
		.messages = {messages.data, messages.data + messages.len, receiver->source->encoding}};
	if (batch->last)
		release_held(receiver);
	return true;
}

static void
hold_batch(Receiver *receiver, const WireBatch *batch)
{
	spool_write(receiver->held, batch->messages.next, batch->messages.end - batch->messages.next);
	receiver->held_batches++;
}

void
receiver_hold(Receiver *receiver, WireBatch *batch)
{
	MemoryContext caller;

	if (receiver->held || batch->last)
		return;
	caller = MemoryContextSwitchTo(receiver->context);
	receiver->held = BufFileCreateTemp(true);
	MemoryContextSwitchTo(caller);
	for (hold_batch(receiver, batch); !batch->last; hold_batch(receiver, batch))
	{
		while (!receive(receiver, batch))
			receiver_wait(receiver, LONGEST_QUIET_MILLISECONDS);
		receiver_acknowledge_if_due(receiver, GetCurrentTimestamp());
	}
	spool_rewind(receiver->held);
	(void) receiver_next(receiver, batch);
}

int
receiver_wait(Receiver *receiver, long timeout)
{
	TimestampTz start = GetCurrentTimestamp();
	long quiet = wal_receiver_timeout > 0
					 ? Min(wal_receiver_timeout / 2 + 1, LONGEST_QUIET_MILLISECONDS)
					 : LONGEST_QUIET_MILLISECONDS;
	long before = receiver->silence;
	int happened;

	/* Such commits are on disk already, and the source's own may be waiting to hear of them. */
	if (synchronous_commit != SYNCHRONOUS_COMMIT_OFF && has_news(receiver))
		receiver->answer_is_due = true;
	receiver_acknowledge_if_due(receiver, start);
	timeout = Min(timeout, quiet - before % quiet);
	if (has_news(receiver))
		timeout = Min(timeout, ACKNOWLEDGE_MILLISECONDS);
	happened = connection_wait(receiver->source->connection, timeout);
	receiver->silence =
		(happened & WL_SOCKET_READABLE)
			? 0
			: before + TimestampDifferenceMilliseconds(start, GetCurrentTimestamp());
	if (wal_receiver_timeout > 0 && receiver->silence >= wal_receiver_timeout && before >= quiet)
		connection_report_silence(wal_receiver_timeout);
	if (receiver->silence / quiet > before / quiet)
		receiver_acknowledge(receiver, true);
	return happened;
}
