/*
 * polling.h
 *		Looking for work outside the stream: reload_table, sequences, wait_for_sync.
 */
#ifndef DDLGATE_WORKER_POLLING_H
#define DDLGATE_WORKER_POLLING_H

#include "apply/state/applier.h"
#include "worker/tasks.h"

typedef struct Poller
{
	Applier *applier;
	Source *source;		   /* not the one that streams */
	MemoryContext context; /* of the tasks */
	List *tasks;
	TimestampTz next_poll;
	uint64 ticket; /* wait_for_sync's latest when the last poll began */
	uint64 served;
	bool repeated; /* that poll was the second for its ticket */
} Poller;

extern int sequence_poll_interval;

extern void polling_init(Poller *poller, Applier *applier, const Source *source);

/* Whether polling_run has anything to do once the stream has come this far. */
extern bool polling_is_due(const Poller *poller, XLogRecPtr reached, TimestampTz now);

/* Call it outside a transaction, with all that precedes reached applied and no more. */
extern void polling_run(Poller *poller, XLogRecPtr reached);

/* How many milliseconds may pass before it is due again. */
extern long polling_timeout(const Poller *poller, TimestampTz now);

#endif
