/*
 * inquiry.h
 *		A running verify, resync or switchover, and its connections to the source.
 */
#ifndef DDLGATE_VERIFY_INQUIRY_H
#define DDLGATE_VERIFY_INQUIRY_H

#include "compare/comparison.h"
#include "shmem/process_entry.h"
#include "sync/job/watch.h"

typedef struct Inquiry
{
	const char *name; /* of the replicat */
	InquiryProgress progress;
	TimestampTz deadline; /* for reading the source */
	List *found;		  /* of Finding: what the latest survey has so far */

	/* Set by inquiry_connect */
	MemoryContext link_context;
	Applier *applier;
	Source *source; /* in no transaction */
	Source *reader; /* for one under a snapshot */
	Watch *watch;
	const Comparison *comparison; /* whose rows the progress counts, or NULL */
} Inquiry;

/* Call a function as the replicat's one inquirer, between a procedure's steps. */
typedef void (*InquiryFunction)(Inquiry *inquiry, void *argument);
extern void inquiry_run(const char *name, InquiryFunction run, void *argument);

/* Read the replicat and its rules afresh, and connect anew.  Needs a transaction. */
extern void inquiry_connect(Inquiry *inquiry);

/* Raises an error unless the source's catalog has what an inquiry calls. */
extern void inquiry_require_current(Source *source);

/* Begin the reader's next transaction, under a snapshot of now. */
extern void inquiry_read_now(Inquiry *inquiry);

/* Shows the progress, and raises a passing error if a process of either end waits for us. */
extern WaitHook inquiry_hook(Inquiry *inquiry);

/* table may be NULL. */
extern void inquiry_show(Inquiry *inquiry, const char *phase, const char *table);

#endif
