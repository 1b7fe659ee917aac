/*
 * receiver.c
 *		The stream as it comes from the source's walsender, and the answers that go back.
 *
 * The only position ever acknowledged is the origin's, after the commit that set it has been
 * flushed.  Commits do not wait for the disk, so one flush serves all those since the last.
 *
 * A replicat that is busy with one statement cannot answer, and after wal_sender_timeout the source
 * hangs up.  That is left so, since a walsender with no timeout would hold up its server's
 * shutdown.  feed_hold makes it harmless instead.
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
feed_open(Feed *feed, Source *source, const Replicat *replicat, const char *identity)
{
	XLogRecPtr start = origin_flush();

	*feed =
		(Feed){.source = source, .context = CurrentMemoryContext, .start = start, .reached = start};
	initStringInfo(&feed->held_batch);
	start_streaming(source,
					psprintf("START_REPLICATION SLOT %s LOGICAL %X/%X (" WIRE_OPTION_VERSION
							 " '%d', " WIRE_OPTION_EXTRACT " %s, " WIRE_OPTION_DESTINATION " %s)",
							 quote_identifier(replicat->slot_name), LSN_FORMAT_ARGS(start),
							 WIRE_VERSION, quote_literal_cstr(replicat->extract),
							 quote_literal_cstr(identity)));
}

bool
feed_got_further(const Feed *feed)
{
	return feed->source && origin_position() > feed->start;
}

static void
release_held(Feed *feed)
{
	BufFile *held = feed->held;

	feed->held = NULL;
	if (held)
		BufFileClose(held);
}

void
feed_close(Feed *feed)
{
	release_held(feed);
	*feed = (Feed){0};
}

void
feed_acknowledge(Feed *feed, bool ask_for_position)
{
	StringInfoData status;

	feed->acknowledged = origin_flush();
	feed->acknowledged_at = GetCurrentTimestamp();
	feed->answer_is_due = false;
	initStringInfo(&status);
	pq_sendbyte(&status, MESSAGE_STATUS);
	pq_sendint64(&status, feed->acknowledged); /* written */
	pq_sendint64(&status, feed->acknowledged); /* flushed */
	pq_sendint64(&status, feed->acknowledged); /* applied */
	pq_sendint64(&status, feed->acknowledged_at);
	pq_sendbyte(&status, ask_for_position);
	connection_send(feed->source->connection, status.data, status.len);
	pfree(status.data);
}

/* Inside a transaction the walsender's request for an answer may be stuck behind its data. */
void
feed_acknowledge_if_due(Feed *feed, TimestampTz now)
{
	if (feed->answer_is_due ||
		(TimestampDifferenceExceeds(feed->acknowledged_at, now, ACKNOWLEDGE_MILLISECONDS) &&
		 (feed->in_transaction || origin_position() > feed->acknowledged)))
		feed_acknowledge(feed, false);
}

static void
note_keepalive(Feed *feed, StringInfo message)
{
	XLogRecPtr sent;

	message->cursor = 1;
	sent = pq_getmsgint64(message);
	feed->reached = Max(feed->reached, sent);
	feed->answer_is_due |= message->data[KEEPALIVE_LENGTH - 1] != 0;
}

/* Point feed->raw at the next batch from the network, if one has come. */
static bool
receive(Feed *feed)
{
	StringInfo raw = &feed->raw;

	while ((raw->len = connection_receive(feed->source->connection, &raw->data)) > 0)
	{
		feed->silence = 0;
		if (raw->data[0] == MESSAGE_DATA && raw->len > DATA_HEADER_LENGTH)
			return true;
		if (raw->data[0] != MESSAGE_KEEPALIVE || raw->len != KEEPALIVE_LENGTH)
			wire_corrupt("a message is neither data nor a keepalive");
		note_keepalive(feed, raw);
	}
	if (raw->len == COPY_ENDED)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE), errmsg("the source ended the stream"));
	return false;
}

static void
parse(const Feed *feed, WireBatch *batch)
{
	WireReader in = {.next = feed->raw.data + DATA_HEADER_LENGTH,
					 .end = feed->raw.data + feed->raw.len,
					 .encoding = feed->source->encoding};

	wire_get_batch(&in, batch);
}

static void
write_held(Feed *feed)
{
	BufFileWrite(feed->held, &feed->raw.len, sizeof(feed->raw.len));
	BufFileWrite(feed->held, feed->raw.data, feed->raw.len);
}

static void
read_exactly(BufFile *file, void *data, size_t length)
{
	if (BufFileRead(file, data, length) != length)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR),
				errmsg("could not read a transaction back from its temporary file"));
}

static void
read_held(Feed *feed)
{
	int length;

	read_exactly(feed->held, &length, sizeof(length));
	enlargeStringInfo(&feed->held_batch, length);
	read_exactly(feed->held, feed->held_batch.data, length);
	feed->raw = (StringInfoData){.data = feed->held_batch.data, .len = length};
}

/* A transaction that came twice would be applied twice. */
static void
check_order(Feed *feed, const WireBatch *batch)
{
	if (batch->first == feed->in_transaction)
		wire_corrupt(batch->first ? "a transaction has no end" : "a transaction has no start");
	if (batch->first && batch->transaction.commit_lsn < feed->reached)
		wire_corrupt("a transaction comes out of order");
	if (batch->first)
		feed->reached = batch->transaction.end_lsn;
	feed->in_transaction = !batch->last;
}

bool
feed_next(Feed *feed, WireBatch *batch)
{
	if (feed->held)
		read_held(feed);
	else if (!receive(feed))
		return false;
	parse(feed, batch);
	check_order(feed, batch);
	if (batch->last)
		release_held(feed);
	return true;
}

void
feed_hold(Feed *feed, WireBatch *batch)
{
	MemoryContext caller;
	WireBatch ahead = {0};

	if (feed->held || batch->last)
		return;
	caller = MemoryContextSwitchTo(feed->context);
	feed->held = BufFileCreateTemp(true);
	MemoryContextSwitchTo(caller);
	write_held(feed);
	while (!ahead.last)
	{
		while (!receive(feed))
			feed_wait(feed, LONGEST_QUIET_MILLISECONDS);
		parse(feed, &ahead);
		write_held(feed);
		feed_acknowledge_if_due(feed, GetCurrentTimestamp());
	}
	if (BufFileSeek(feed->held, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR), errmsg("could not rewind a temporary file"));
	read_held(feed);
	parse(feed, batch);
}

int
feed_wait(Feed *feed, long timeout)
{
	TimestampTz start = GetCurrentTimestamp();
	long quiet = wal_receiver_timeout > 0
					 ? Min(wal_receiver_timeout / 2 + 1, LONGEST_QUIET_MILLISECONDS)
					 : LONGEST_QUIET_MILLISECONDS;
	long before = feed->silence;
	int happened;

	/* Such commits are on disk already, and the source's own may be waiting to hear of them. */
	if (synchronous_commit != SYNCHRONOUS_COMMIT_OFF && origin_position() > feed->acknowledged)
		feed->answer_is_due = true;
	feed_acknowledge_if_due(feed, start);
	timeout = Min(timeout, quiet - before % quiet);
	if (origin_position() > feed->acknowledged)
		timeout = Min(timeout, ACKNOWLEDGE_MILLISECONDS);
	happened = connection_wait(feed->source->connection, timeout);
	feed->silence = (happened & WL_SOCKET_READABLE)
						? 0
						: before + TimestampDifferenceMilliseconds(start, GetCurrentTimestamp());
	if (wal_receiver_timeout > 0 && feed->silence >= wal_receiver_timeout && before >= quiet)
		connection_report_silence(wal_receiver_timeout);
	if (feed->silence / quiet > before / quiet)
		feed_acknowledge(feed, true);
	return happened;
}
