/*
 * output.c
 *		Gathering a transaction's messages into batches.
 *
 * Nothing is kept back past a commit: between transactions the walsender tells the replicat how
 * far it has read, and the replicat takes that to mean that it has everything before.
 */
#include "postgres.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

/* libpq/libpq.h would need Kerberos's headers, for a structure that is not used here. */
#undef ENABLE_GSS

#include "access/xlogrecovery.h"
#include "libpq/libpq.h"
#include "port/pg_bswap.h"
#include "replication/walsender.h"
#include "utils/timestamp.h"

#include "plugin/output.h"

/* Enough to make the cost of a send small, and little enough to fit a socket's buffer twice. */
#define BATCH_SIZE (64 * 1024)

/* The buffers of the walsender and of libpq never shrink, so a longer batch is cut into pieces. */
#define PIECE_SIZE (1024 * 1024)

#define HUGE_ROW_SIZE (16 * 1024 * 1024)

/* The protocol's message for stream data, and where the walsender's header has its clock. */
#define COPY_DATA 'd'
#define SEND_TIME_OFFSET (1 + 2 * sizeof(int64))

void
output_init(Output *output, LogicalDecodingContext *decoding, WireFormat format)
{
	output->decoding = decoding;
	output->format = format;
	initStringInfo(&output->messages);
}

bool
output_is_streaming(const LogicalDecodingContext *decoding)
{
	return am_walsender && decoding->output_plugin_private && !decoding->output_writer_private;
}

XLogRecPtr
output_wal_end(void)
{
	return RecoveryInProgress() ? GetXLogReplayRecPtr(NULL) : GetFlushRecPtr(NULL);
}

void
output_begin(Output *output, const ReorderBufferTXN *txn)
{
	XLogRecPtr end = output_wal_end();

	output->batch = (WireBatch){.first = true};
	output->batch.transaction = (WireTransaction){
		.xid = txn->xid,
		.commit_lsn = txn->final_lsn,
		.end_lsn = txn->end_lsn,
		.source_end = Max(end, txn->end_lsn),
		.commit_time = txn->xact_time.commit_time,
		.changes_catalog = rbtxn_has_catalog_changes(txn),
	};
}

/* A broken connection is noticed at the next write. */
void
output_flush(void)
{
	if (am_walsender && pq_is_send_pending())
		(void) pq_flush_if_writable();
}

/*
 * In a backlog, a system call for each small transaction costs both ends more than its rows do.
 * So its message is only put in the connection's buffer, where it keeps its place before any other.
 * The walsender flushes that buffer when the run ends.
 */
static void
write_piece(Output *output)
{
	LogicalDecodingContext *decoding = output->decoding;
	uint64 now;

	output->unflushed += decoding->out->len;
	if (!output->is_in_run || output->unflushed >= BATCH_SIZE)
	{
		output->unflushed = 0;
		OutputPluginWrite(decoding, true);
		return;
	}
	now = pg_hton64(GetCurrentTimestamp());
	memcpy(decoding->out->data + SEND_TIME_OFFSET, &now, sizeof(now));
	pq_putmessage_noblock(COPY_DATA, decoding->out->data, decoding->out->len);
	decoding->prepared_write = false;
}

static void
send_batch(Output *output, bool last)
{
	StringInfo messages = &output->messages;
	WireBatch *batch = &output->batch;
	int longest = output->format.version >= WIRE_VERSION_WITH_FIELDS ? PIECE_SIZE : messages->len;

	for (int sent = 0; sent < messages->len || batch->first; sent += longest)
	{
		batch->cut_start = sent > 0;
		batch->cut_end = messages->len - sent > longest;
		batch->last = last && !batch->cut_end;
		batch->messages = (WireReader){.next = messages->data + sent,
									   .end = messages->data + Min(sent + longest, messages->len)};
		OutputPluginPrepareWrite(output->decoding, true);
		wire_put_batch(output->decoding->out, batch, output->format.version);
		write_piece(output);
		batch->first = false;
	}
	batch->has_ddl = false;
	output->sent_huge_row |= messages->len > HUGE_ROW_SIZE;
	if (messages->maxlen > PIECE_SIZE)
	{
		char *smaller = MemoryContextAlloc(output->decoding->context, BATCH_SIZE);

		pfree(messages->data);
		*messages = (StringInfoData){.data = smaller, .maxlen = BATCH_SIZE};
	}
	resetStringInfo(messages);
}

static void
count(Output *output, const WireMessage *message)
{
	static const Counter counters[] = {[ROW_INSERT] = COUNTER_INSERTS,
									   [ROW_UPDATE] = COUNTER_UPDATES,
									   [ROW_DELETE] = COUNTER_DELETES};

	if (message->kind == WIRE_CHANGE && message->change.action != ROW_REWRITE)
		output->counts[counters[message->change.action]]++;
	else if (message->kind == WIRE_TRUNCATE)
		output->counts[COUNTER_TRUNCATES] += list_length(message->truncate->tables);
}

static void
publish_counts(Output *output, const char *extract)
{
	for (int counter = 0; counter < COUNTER_COUNT; counter++)
		if (output->counts[counter] > 0 && output_is_streaming(output->decoding))
			stats_add_now(extract, (Counter) counter, output->counts[counter]);
	memset(output->counts, 0, sizeof(output->counts));
}

void
output_add(Output *output, const WireMessage *message)
{
	if (output->messages.len >= BATCH_SIZE)
		send_batch(output, false);
	if (message->kind == WIRE_RECORD || message->kind == WIRE_FACTS)
		output->batch.has_ddl = true;
	wire_put_message(&output->messages, message);
	count(output, message);
}

void
output_commit(Output *output, const char *extract)
{
	bool empty = output->messages.len == 0 && !output->commits_only;

	OutputPluginUpdateProgress(output->decoding, empty);
	if (empty)
		return;
	publish_counts(output, extract);
	send_batch(output, true);

	/*
	 * Decoding has freed that row's TOAST chunks, but glibc keeps small blocks unless it is told.
	 */
#ifdef __GLIBC__
	if (output->sent_huge_row)
		(void) malloc_trim(0);
#endif
	output->sent_huge_row = false;
}
