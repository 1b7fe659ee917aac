/*
 * receiver.c
 *		The stream as it comes from the source's walsender, and the answers that go back.
 *
 * The only position ever acknowledged is the origin's, after the commit that set it has been
 * flushed.  Commits do not wait for the disk, so one flush serves all those since the last.
 *
 * A replicat that is busy with one statement cannot answer, and after wal_sender_timeout the source
 * hangs up.  That is left so, since a walsender with no timeout would hold up its server's
 * shutdown.  receiver_hold makes it harmless instead.
 */
#include "postgres.h"

#include "access/xact.h"
#include "libpq/pqformat.h"
#include "replication/walreceiver.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "apply/txn/position.h"
#include "remote/connection.h"
#include "wire/corrupt.h"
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

/* Until the walsender of an earlier connection has gone, the slot is in use. */
static void
start_streaming(Source *source, const char *command)
{
	MemoryContext caller = CurrentMemoryContext;

	PG_TRY();
	{
		if (PQresultStatus(connection_execute(source->connection, command, wal_receiver_timeout)) !=
			PGRES_COPY_BOTH)
			wire_corrupt("it did not start");
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		if (error->sqlerrcode == ERRCODE_OBJECT_IN_USE)
			error->sqlerrcode = ERRCODE_CONNECTION_FAILURE;
		ReThrowError(error);
	}
	PG_END_TRY();
}

void
receiver_open(Receiver *receiver, Source *source, const Replicat *replicat, const char *identity)
{
	XLogRecPtr start = origin_flush();

	*receiver = (Receiver){
		.source = source, .context = CurrentMemoryContext, .start = start, .reached = start};
	initStringInfo(&receiver->held_batch);
	start_streaming(source,
					psprintf("START_REPLICATION SLOT %s LOGICAL %X/%X (" WIRE_OPTION_VERSION
							 " '%d', " WIRE_OPTION_EXTRACT " %s, " WIRE_OPTION_DESTINATION " %s)",
							 quote_identifier(replicat->slot_name), LSN_FORMAT_ARGS(start),
							 WIRE_VERSION, quote_literal_cstr(replicat->extract),
							 quote_literal_cstr(identity)));
}

bool
receiver_got_further(const Receiver *receiver)
{
	return receiver->source && origin_position() > receiver->start;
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

void
receiver_acknowledge(Receiver *receiver, bool ask_for_position)
{
	StringInfoData status;

	receiver->acknowledged = origin_flush();
	receiver->acknowledged_at = GetCurrentTimestamp();
	receiver->answer_is_due = false;
	initStringInfo(&status);
	pq_sendbyte(&status, MESSAGE_STATUS);
	pq_sendint64(&status, receiver->acknowledged); /* written */
	pq_sendint64(&status, receiver->acknowledged); /* flushed */
	pq_sendint64(&status, receiver->acknowledged); /* applied */
	pq_sendint64(&status, receiver->acknowledged_at);
	pq_sendbyte(&status, ask_for_position);
	connection_send(receiver->source->connection, status.data, status.len);
	pfree(status.data);
}

/* Inside a transaction the walsender's request for an answer may be stuck behind its data. */
void
receiver_acknowledge_if_due(Receiver *receiver, TimestampTz now)
{
	if (receiver->answer_is_due ||
		(TimestampDifferenceExceeds(receiver->acknowledged_at, now, ACKNOWLEDGE_MILLISECONDS) &&
		 (receiver->in_transaction || origin_position() > receiver->acknowledged)))
		receiver_acknowledge(receiver, false);
}

static void
note_keepalive(Receiver *receiver, StringInfo message)
{
	XLogRecPtr sent;

	message->cursor = 1;
	sent = pq_getmsgint64(message);
	receiver->reached = Max(receiver->reached, sent);
	receiver->answer_is_due |= message->data[KEEPALIVE_LENGTH - 1] != 0;
}

/* Point receiver->raw at the next batch from the network, if one has come. */
static bool
receive(Receiver *receiver)
{
	StringInfo raw = &receiver->raw;

	while ((raw->len = connection_receive(receiver->source->connection, &raw->data)) > 0)
	{
		receiver->silence = 0;
		if (raw->data[0] == MESSAGE_DATA && raw->len > DATA_HEADER_LENGTH)
			return true;
		if (raw->data[0] != MESSAGE_KEEPALIVE || raw->len != KEEPALIVE_LENGTH)
			wire_corrupt("a message is neither data nor a keepalive");
		note_keepalive(receiver, raw);
	}
	if (raw->len == COPY_ENDED)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE), errmsg("the source ended the stream"));
	return false;
}

static void
parse(const Receiver *receiver, WireBatch *batch)
{
	WireReader in = {.next = receiver->raw.data + DATA_HEADER_LENGTH,
					 .end = receiver->raw.data + receiver->raw.len,
					 .encoding = receiver->source->encoding};

	wire_get_batch(&in, batch);
}

static void
write_held(Receiver *receiver)
{
	BufFileWrite(receiver->held, &receiver->raw.len, sizeof(receiver->raw.len));
	BufFileWrite(receiver->held, receiver->raw.data, receiver->raw.len);
}

static void
read_exactly(BufFile *file, void *data, size_t length)
{
	if (BufFileRead(file, data, length) != length)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR),
				errmsg("could not read a transaction back from its temporary file"));
}

static void
read_held(Receiver *receiver)
{
	int length;

	read_exactly(receiver->held, &length, sizeof(length));
	enlargeStringInfo(&receiver->held_batch, length);
	read_exactly(receiver->held, receiver->held_batch.data, length);
	receiver->raw = (StringInfoData){.data = receiver->held_batch.data, .len = length};
}

/* A transaction that came twice would be applied twice. */
static void
check_order(Receiver *receiver, const WireBatch *batch)
{
	if (batch->first == receiver->in_transaction)
		wire_corrupt(batch->first ? "a transaction has no end" : "a transaction has no start");
	if (batch->first && batch->transaction.commit_lsn < receiver->reached)
		wire_corrupt("a transaction comes out of order");
	if (batch->first)
		receiver->reached = batch->transaction.end_lsn;
	receiver->in_transaction = !batch->last;
}

bool
receiver_next(Receiver *receiver, WireBatch *batch)
{
	if (receiver->held)
		read_held(receiver);
	else if (!receive(receiver))
		return false;
	parse(receiver, batch);
	check_order(receiver, batch);
	if (batch->last)
		release_held(receiver);
	return true;
}

void
receiver_hold(Receiver *receiver, WireBatch *batch)
{
	MemoryContext caller;
	WireBatch ahead = {0};

	if (receiver->held || batch->last)
		return;
	caller = MemoryContextSwitchTo(receiver->context);
	receiver->held = BufFileCreateTemp(true);
	MemoryContextSwitchTo(caller);
	write_held(receiver);
	while (!ahead.last)
	{
		while (!receive(receiver))
			receiver_wait(receiver, LONGEST_QUIET_MILLISECONDS);
		parse(receiver, &ahead);
		write_held(receiver);
		receiver_acknowledge_if_due(receiver, GetCurrentTimestamp());
	}
	if (BufFileSeek(receiver->held, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR), errmsg("could not rewind a temporary file"));
	read_held(receiver);
	parse(receiver, batch);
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
	if (synchronous_commit != SYNCHRONOUS_COMMIT_OFF && origin_position() > receiver->acknowledged)
		receiver->answer_is_due = true;
	receiver_acknowledge_if_due(receiver, start);
	timeout = Min(timeout, quiet - before % quiet);
	if (origin_position() > receiver->acknowledged)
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
