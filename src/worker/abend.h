/*
 * abend.h
 *		Telling people of a replicat's faults.
 */
#ifndef DDLGATE_WORKER_ABEND_H
#define DDLGATE_WORKER_ABEND_H

#include "store/journal.h"
#include "store/process.h"

typedef struct Fault
{
	ErrorData *error;
	StreamPlace place; /* commit_lsn is invalid if no transaction was in hand */
	TransactionId xid;
	const HistoryEntry *noted; /* by whichever part of apply failed, or NULL */
} Fault;

/* The text for status.last_error, with no password in it. */
extern const char *fault_describe(const Fault *fault);

/* Record the fault in the status, the history, the stats and the log.  Commits. */
extern void abend(const char *replicat, const Fault *fault);

#endif
