/*
 * output.h
 *		Gathering a transaction's messages into batches.
 */
#ifndef DDLGATE_PLUGIN_OUTPUT_H
#define DDLGATE_PLUGIN_OUTPUT_H

#include "shmem/stats.h"
#include "replication/logical.h"
#include "wire/stream.h"

typedef struct Output
{
	LogicalDecodingContext *decoding;
	WireFormat format;
	bool sent_huge_row; /* in this transaction */
	bool commits_only;	/* every transaction is sent, and none of its messages */
	bool is_in_run;		/* see backlog.c */
	int unflushed;		/* bytes since the last flush, at most */
	WireBatch batch;
	StringInfoData messages;
	int64 counts[COUNTER_COUNT]; /* of the transaction's changes */
} Output;

extern void output_init(Output *output, LogicalDecodingContext *decoding, WireFormat format);

extern void output_begin(Output *output, const ReorderBufferTXN *txn);
extern void output_add(Output *output, const WireMessage *message);
extern void output_commit(Output *output, const char *extract);

/* Before anything slow: let go of the transactions that a run has gathered. */
extern void output_flush(void);

/* Whether the output goes to a replicat, rather than to a SQL function or nowhere. */
extern bool output_is_streaming(const LogicalDecodingContext *decoding);

/* How far there is WAL to decode. */
extern XLogRecPtr output_wal_end(void);

#endif
