/*
 * control.h
 *		Asking for a replicat's worker, launching it, and sending it away.
 *
 * The catalog alone says whether a replicat runs.  A new worker reads it under the replicat's
 * lock, which a transaction that changes the replicat holds to its end, and leaves if it is not
 * to run.  So asking for a worker is always safe.
 */
#ifndef DDLGATE_SHMEM_CONTROL_H
#define DDLGATE_SHMEM_CONTROL_H

#include "datatype/timestamp.h"

/* Give a replicat of this database its entry, with what a drop would leave.  False if no room. */
extern bool worker_enter(const char *name, const char *slot_name, const char *source);

/* Have a worker launched at once, if there is none.  Raises no error. */
extern void worker_want(Oid database, const char *name);

/* Wait a moment for that worker to arrive.  Raises no error. */
extern void worker_await(const char *name);

/* End the worker, and wait until it has gone.  True if one was wanted. */
extern bool worker_halt(Oid database, const char *name);

/* Set the latch of the worker of a replicat of this database, if it has one. */
extern void worker_wake(const char *name);

/* Wake it with a new ticket, which it serves once it has caught up; see live_sync_ticket. */
extern uint64 worker_request_sync(const char *name);

/* How many of the server's background workers are taken, counting those about to be launched. */
extern int worker_busy_count(void);

/* Have shared_announce set this process's latch until it exits. */
extern void launcher_attach(void);

/* Registers a replicat's worker.  False if the server has no background worker to spare. */
typedef bool (*LaunchFunction)(Oid database, const char *name);

/* Launch the workers that are wanted and due.  Returns when to look again. */
extern TimestampTz worker_launch_wanted(TimestampTz now, LaunchFunction start);

/* The maintenance worker calls these when it starts, and when all went well. */
extern void maintenance_attach(void);
extern void maintenance_succeed(void);

/* For the launcher, once that worker has gone: whether it succeeded. */
extern bool maintenance_collect(void);

#endif
