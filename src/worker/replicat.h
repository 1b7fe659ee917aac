/*
 * replicat.h
 *		A replicat's loop: connect, load, stream, retry.
 */
#ifndef DDLGATE_WORKER_REPLICAT_H
#define DDLGATE_WORKER_REPLICAT_H

/*
 * Called outside a transaction, in a worker that is connected to its database and owns the
 * replicat's live entry.  Returns once the replicat has abended; SIGTERM ends the process.
 */
extern void replicat_run(const char *name);

/* Register its settings. */
extern void replicat_init(void);

#endif
