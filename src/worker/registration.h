/*
 * registration.h
 *		Asking the postmaster for a worker.
 */
#ifndef DDLGATE_WORKER_REGISTRATION_H
#define DDLGATE_WORKER_REGISTRATION_H

#include "postmaster/bgworker.h"
#include "storage/dsm.h"

/* A worker that may connect to a database, and is not restarted. */
extern BackgroundWorker worker_definition(const char *type, const char *function);

/* False if the server has no background worker to spare. */
extern bool worker_launch_replicat(Oid database, const char *name);

/* NULL if the server has no background worker to spare.  The caller's latch is set when it ends. */
extern BackgroundWorkerHandle *worker_launch_maintenance(Oid database);

/* NULL if no worker is free. */
extern BackgroundWorkerHandle *worker_launch_lane(const char *replicat, dsm_handle board,
												  int number);

#endif
