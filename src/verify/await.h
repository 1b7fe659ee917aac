/*
 * await.h
 *		Waiting for a replicat's worker, in a procedure's steps.
 */
#ifndef DDLGATE_VERIFY_AWAIT_H
#define DDLGATE_VERIFY_AWAIT_H

#include "datatype/timestamp.h"

/* Raises an error if it is stopped or has abended, then or meanwhile. */
extern void await_require_started(const char *name);

/* Until all that the source has committed is applied, and nothing is left to copy. */
extern void await_sync(const char *name, TimestampTz deadline);

/* Until a snapshot is on offer, whose name it returns.  The transaction has then read nothing. */
extern NameData await_offer(const char *name);

#endif
