/*
 * control.h
 *		Asking for a replicat's worker, and sending it away.
 *
 * The catalog alone says whether a replicat runs.  A new worker reads it under the replicat's
 * lock, which a transaction that changes the replicat holds to its end, and leaves if it is not
 * to run.  So asking for a worker is always safe.
 */
#ifndef DDLGATE_SHMEM_CONTROL_H
#define DDLGATE_SHMEM_CONTROL_H

#include "storage/lockdefs.h"

#include "store/process.h"

/* Of this database, until the transaction ends: ShareLock to read, ExclusiveLock to change. */
extern void process_lock(const char *name, LOCKMODE mode);

/* Give a replicat of this database its entry in shared memory.  False if there is no room. */
extern bool worker_enrol(const ReplicatState *state);

/* Have a worker launched at once, if there is none.  Raises no error. */
extern void worker_want(Oid database, const char *name);

/* Wait a moment for that worker to arrive.  Raises no error. */
extern void worker_await(const char *name);

/* End the worker, and wait until it has gone.  True if one was wanted. */
extern bool worker_halt(Oid database, const char *name);

/* Set the latch of the worker of a replicat of this database, if it has one. */
extern void worker_wake(const char *name);

/* How many of the server's background workers are taken, counting those about to be launched. */
extern int worker_busy_count(void);

#endif
