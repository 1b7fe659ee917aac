/*
 * receiver.h
 *		The stream as it comes from the source's walsender, and the answers that go back.
 */
#ifndef DDLGATE_WORKER_RECEIVER_H
#define DDLGATE_WORKER_RECEIVER_H

#include "storage/buffile.h"

#include "apply/state/applier.h"
#include "wire/stream.h"
#include "worker/standbys.h"

typedef struct Receiver
{
	Applier *applier;
	Source *source;
	MemoryContext context;
	XLogRecPtr start;
	XLogRecPtr reached;	   /* between transactions, nothing is to come that committed before it */
	bool in_transaction;   /* the last batch was not its transaction's last */
	TransactionId xid;	   /* of that transaction */
	WireBatch cut;		   /* the first piece of a batch whose end has not come; else zero */
	StringInfoData pieces; /* the messages of such a batch */
	BufFile *held;		   /* the rest of the transaction, if it was read ahead */
	int64 held_batches;

	XLogRecPtr reported;	 /* as written and applied */
	XLogRecPtr acknowledged; /* as flushed, which moves the slot */
	HeldPositions unacknowledged;
	TimestampTz acknowledged_at;
	bool answer_is_due;
	long silence; /* milliseconds spent waiting since anything came */
} Receiver;

/* Stream from the applier's position.  The receiver's memory is the current context's. */
extern void receiver_open(Receiver *receiver, Applier *applier, Source *source,
						  const char *identity);

/* Whether anything has been applied, or passed over, since it was opened. */
extern bool receiver_got_further(const Receiver *receiver);

/* Needed after an error too. */
extern void receiver_close(Receiver *receiver);

/* False if no batch has come.  A batch comes whole, and lasts until the next call or the end of
 * the current memory context. */
extern bool receiver_next(Receiver *receiver, WireBatch *batch);

/*
 * Fetch the rest of this batch's transaction now, so that it can be completed even if the source
 * hangs up meanwhile.  Call it before reading any message of the batch.
 */
extern void receiver_hold(Receiver *receiver, WireBatch *batch);

/* Tell the source the position: now, or if it is time to. */
extern void receiver_acknowledge(Receiver *receiver, bool ask_for_position);
extern void receiver_acknowledge_if_due(Receiver *receiver, TimestampTz now);

/*
 * Wait for input, the latch or the timeout, and return WL_ flags.  Raises an error if the source
 * stays silent when it is asked to answer.
 */
extern int receiver_wait(Receiver *receiver, long timeout);

#endif
