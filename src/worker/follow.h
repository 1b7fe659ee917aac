/*
 * follow.h
 *		Following the source: one connection's worth of the replicat's loop.
 */
#ifndef DDLGATE_WORKER_FOLLOW_H
#define DDLGATE_WORKER_FOLLOW_H

#include "apply/txn/dispatch.h"
#include "worker/idle_progress.h"
#include "worker/lanes.h"
#include "worker/polling.h"
#include "worker/receiver.h"

/* How to replay what has failed.  Transactions are known by their commit position. */
typedef struct Replay
{
	XLogRecPtr alone_through;
	XLogRecPtr careful_through;
	TimestampTz careful_until;
	XLogRecPtr hold; /* the connection was lost during this one */
} Replay;

typedef struct Stream
{
	Receiver receiver;
	Dispatcher dispatcher;
	Lanes lanes;
	Poller poller;
	IdleProgress idle;
	Replay replay;
	bool backlog; /* the last transaction had much WAL behind it */
} Stream;

/*
 * Ends by an error, or returns after an event's stop or a skipped transaction.  That may have been
 * unreadable here, so the tables that it described must be described again on a new connection.
 */
extern void stream_follow(Stream *stream);

#endif
