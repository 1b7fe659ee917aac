/*
 * polling.h
 *		Looking for work outside the stream: reload_table, sequences, wait_for_sync.
 */
#ifndef DDLGATE_WORKER_POLLING_H
#define DDLGATE_WORKER_POLLING_H

#include "apply/state/applier.h"
#include "shmem/process_entry.h"
#include "sync/copier.h"

/* What a poll has read from the source. */
typedef struct Task
{
	XLogRecPtr position; /* that it waits for; InvalidXLogRecPtr if there is no task */
	List *sequences;
	bool is_partial;	/* one of them was left out for being locked, or tables are being copied */
	bool met_statement; /* since they were read */
} Task;

typedef struct Poller
{
	Applier *applier;
	Source *source;		   /* not the one that streams */
	MemoryContext context; /* of the task */
	Task task;
	Copier *copier;
	TimestampTz next_poll;

	/* When the last poll began */
	uint64 calls;
	Loan loan;
	uint64 ticket; /* wait_for_sync's latest */

	uint64 served;
	bool repeated;	   /* that poll was the second for its ticket */
	uint64 logged_for; /* the rules_serial whose needs the source has been told */
} Poller;

extern int sequence_poll_interval;

/* snapshot is that of a load that has just begun, or NULL. */
extern void polling_init(Poller *poller, Applier *applier, const Source *source,
						 SourceSnapshot *snapshot);

static inline bool
polling_has_task(const Poller *poller)
{
	return !XLogRecPtrIsInvalid(poller->task.position);
}

/* Show the task a message, which it may change.  False keeps it from being applied. */
extern bool polling_lets_pass(Poller *poller, WireMessage *message);

/* Whether polling_run has anything to do once the stream has come this far. */
extern bool polling_is_due(const Poller *poller, XLogRecPtr reached, TimestampTz now);

/* Call it outside a transaction, with all that precedes reached applied and no more. */
extern void polling_run(Poller *poller, XLogRecPtr reached);

/* How many milliseconds may pass before it is due again. */
extern long polling_timeout(const Poller *poller, TimestampTz now);

/* Have the source log what the replicat's filters and expressions need. */
extern void polling_request_logging(const Applier *applier, Source *source);

#endif
