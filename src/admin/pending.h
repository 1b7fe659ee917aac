/*
 * pending.h
 *		What a transaction does to workers, origins and slots, which no rollback would undo.
 *
 * Each call holds if the transaction commits, and is undone or never done if it rolls back, to a
 * savepoint too.  The caller holds the process's lock.
 */
#ifndef DDLGATE_ADMIN_PENDING_H
#define DDLGATE_ADMIN_PENDING_H

#include "remote/source.h"
#include "store/process.h"

/* End the replicat's worker, and start another if the catalog then says so. */
extern void pending_restart(const char *name);

/* End the replicat's worker now.  A rollback brings it back. */
extern void pending_halt(Oid database, const char *name);

/* Set the latch of the replicat's worker. */
extern void pending_wake(const char *name);

/* Give a new process its entry in shared memory. */
extern void pending_enter(const char *name);

/* Make a replicat's origin. */
extern void pending_origin(const char *name, XLogRecPtr position);
extern bool pending_has_origin(const char *name);

/* A slot has been made: a rollback drops it.  The source must last as long as the transaction. */
extern void pending_slot(Source *source, const char *slot);

/* The same for the claim on a named slot. */
extern void pending_claim(Source *source, const char *slot);

/*
 * Drop a replicat's slot as the last step before the commit, since nothing can bring it back.  With
 * force a failure is a warning.  The source must last as long as the transaction.
 */
extern void pending_drop_slot(Source *source, const ReplicatState *state, bool force);

/*
 * End the worker now, then drop the origin and the entry.  Name NULL is all of the database's, with
 * a warning for each slot that they leave.
 */
extern void pending_drop(Oid database, const char *name);

extern void pending_init(void);

#endif
