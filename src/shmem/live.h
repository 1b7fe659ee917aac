/*
 * live.h
 *		What a replicat's worker shows of itself in shared memory, and what is asked of it.
 *
 * These calls are the worker's own, about its own entry.
 */
#ifndef DDLGATE_SHMEM_LIVE_H
#define DDLGATE_SHMEM_LIVE_H

#include "shmem/process_entry.h"

/* The error that it is retrying after; NULL once that is over. */
extern void live_set_fault(const char *error);

/* What a load, a reload or a delayed copy is waiting for, or NULL. */
extern void live_set_waiting(const char *reason);

/*
 * applied: all that the source committed before it is applied.  source_end: the end of the
 * source's WAL when last heard.  behind_since: when the source committed the transaction in hand;
 * 0 if there is none.
 */
extern void live_set_progress(XLogRecPtr applied, XLogRecPtr source_end, TimestampTz behind_since);

/*
 * wait_for_sync takes a ticket and sets the worker's latch.  A worker that has caught up with the
 * source as it was after reading the latest ticket serves it, and with it all earlier ones.
 */
extern uint64 live_sync_ticket(void);
extern void live_sync_served(uint64 ticket);

/* See loan.c. */
extern Loan live_loan(void);

/* Goes up with each ticket, and each ask for a loan. */
extern uint64 live_call_count(void);

/* The source's positions are about to be those of another history. */
extern void live_forget_progress(void);

/* Take the entry until this process exits.  False if no worker is wanted, or another has it. */
extern bool live_attach(Oid database, const char *name);

/* No worker is to follow this one. */
extern void live_retire(void);

#endif
