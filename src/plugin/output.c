/*
 * output.c
 *		Gathering a transaction's messages into batches.
 *
 * Nothing is kept back past a commit: between transactions the walsender tells the replicat how
 * far it has read, and the replicat takes that to mean that it has everything before.
 */
#include "postgres.h"

#include "plugin/backlog.h"
#include "plugin/output.h"

/* Enough to make the cost of a send small, and little enough to fit a socket's buffer twice. */
#define BATCH_SIZE (64 * 1024)

void
output_init(Output *output, LogicalDecodingContext *decoding)
{
	output->decoding = decoding;
	initStringInfo(&output->messages);
}

void
output_begin(Output *output, const ReorderBufferTXN *txn)
{
	XLogRecPtr end = backlog_end();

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

static void
send_batch(Output *output)
{
	StringInfo messages = &output->messages;

	output->batch.messages =
		(WireReader){.next = messages->data, .end = messages->data + messages->len};
	OutputPluginPrepareWrite(output->decoding, true);
	wire_put_batch(output->decoding->out, &output->batch);
	OutputPluginWrite(output->decoding, true);
	output->batch.first = false;
	output->batch.has_ddl = false;
	resetStringInfo(messages);
}

void
output_add(Output *output, const WireMessage *message)
{
	if (output->messages.len >= BATCH_SIZE)
		send_batch(output);
	if (message->kind == WIRE_RECORD || message->kind == WIRE_FACTS)
		output->batch.has_ddl = true;
	wire_put_message(&output->messages, message);
}

void
output_commit(Output *output)
{
	bool empty = output->messages.len == 0;

	OutputPluginUpdateProgress(output->decoding, empty);
	if (empty)
		return;
	output->batch.last = true;
	send_batch(output);
}
