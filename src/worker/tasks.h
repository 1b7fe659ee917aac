/*
 * tasks.h
 *		What a replicat does at given points of its stream: reload_table, sequences, wait_for_sync.
 */
#ifndef DDLGATE_WORKER_TASKS_H
#define DDLGATE_WORKER_TASKS_H

#include "sync/sync.h"
#include "wire/stream.h"

typedef struct Tasks
{
	Applier *applier;
	Source *source; /* not the one that streams */
	MemoryContext context;
	TimestampTz next_round;
	uint64 ticket; /* the latest when the round began */
	uint64 served;

	XLogRecPtr position; /* that the round waits for; invalid if none is under way */
	bool reloading;
	List *sequences;
	bool sequences_complete;
	bool met_statement;	   /* since the sequences were read */
	bool repeated;		   /* this round is the second for its ticket */
	List *waiting_records; /* for each that awaits its facts, whether it was withheld */
	bool last_record_withheld;
} Tasks;

extern int sequence_poll_interval;

extern void tasks_init(Tasks *tasks, Applier *applier, const Source *source);

/* Whether tasks_run has anything to do once the stream has come this far. */
extern bool tasks_are_due(const Tasks *tasks, XLogRecPtr reached, TimestampTz now);

/* Call it outside a transaction, with all that precedes position_applied() applied and no more. */
extern void tasks_run(Tasks *tasks);

/* How many milliseconds may pass before they are due again. */
extern long tasks_patience(const Tasks *tasks, TimestampTz now);

/* Take out of a message what a reload under way is going to bring.  False if nothing is left. */
extern bool tasks_let_pass(Tasks *tasks, WireMessage *message);

#endif
