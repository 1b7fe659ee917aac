/*
 * output.h
 *		Gathering a transaction's messages into batches.
 */
#ifndef DDLGATE_PLUGIN_OUTPUT_H
#define DDLGATE_PLUGIN_OUTPUT_H

#include "replication/logical.h"
#include "wire/stream.h"

typedef struct Output
{
	LogicalDecodingContext *decoding;
	WireBatch batch;
	StringInfoData messages;
} Output;

extern void output_init(Output *output, LogicalDecodingContext *decoding);
extern void output_begin(Output *output, const ReorderBufferTXN *txn);
extern void output_add(Output *output, const WireMessage *message);
extern void output_commit(Output *output);

#endif
