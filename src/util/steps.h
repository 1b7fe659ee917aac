/*
 * steps.h
 *		A procedure that works in several transactions.
 */
#ifndef DDLGATE_UTIL_STEPS_H
#define DDLGATE_UTIL_STEPS_H

#include "fmgr.h"

typedef void (*Step)(const void *argument);

/*
 * Commits what the caller has changed.  Raises an error if the CALL may not commit.  The steps run
 * as role, unless that is InvalidOid.
 */
extern void steps_begin(FunctionCallInfo fcinfo, const char *procedure, Oid role);
extern void steps_end(void);

/*
 * Run a step and commit.  What it allocates stays in the current memory context.  The next
 * transaction holds no snapshot until it reads something.
 */
extern void step_run(Step step, const void *argument);

/* The same, but an error is rolled back and returned.  A cancel is still raised. */
extern ErrorData *step_try(Step step, const void *argument);

#endif
