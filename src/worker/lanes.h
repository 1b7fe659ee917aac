/*
 * lanes.h
 *		APPLY_PARALLELISM: handing groups of transactions to lanes.
 */
#ifndef DDLGATE_WORKER_LANES_H
#define DDLGATE_WORKER_LANES_H

#include "apply/txn/dispatch.h"
#include "worker/receiver.h"

typedef struct Lanes
{
	struct Crew *crew;		   /* NULL until a transaction needs it */
	XLogRecPtr handed;		   /* the commit of the last transaction that any lane was given */
	XLogRecPtr serial_through; /* a lane has failed, so none is given a transaction before this */
	TimestampTz resting_until;
	int rest; /* in ms, after the last failure */
	bool stops_at_exit;
	int told_count; /* one more than the number of workers that was last said to be too few */
} Lanes;

/* Give a transaction to a lane, if it is fit for one.  The dispatcher must have none in hand. */
extern bool lanes_take(Lanes *lanes, Dispatcher *dispatcher, Receiver *receiver,
					   const WireBatch *batch, TimestampTz now);

/* Wait until all that they were given is committed.  The replicat may then commit. */
extern void lanes_drain(Lanes *lanes, Receiver *receiver);

/* The replicat is about to see a description or a statement. */
extern void lanes_forget_tables(Lanes *lanes);

/* End the workers, which roll back what they have not committed. */
extern void lanes_stop(Lanes *lanes);

/* The same after a while without work, so that others can have their places. */
extern void lanes_stop_if_idle(Lanes *lanes, TimestampTz now);

#endif
