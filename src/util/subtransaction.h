/*
 * subtransaction.h
 *		Trying something that may fail, without failing the transaction.
 */
#ifndef DDLGATE_UTIL_SUBTRANSACTION_H
#define DDLGATE_UTIL_SUBTRANSACTION_H

/*
 * The error, once it is rolled back; NULL if there was none.  All in the caller's memory context.
 */
extern ErrorData *subtransaction_try(void (*run)(const void *argument), const void *argument);

/* The same, but it is rolled back in any case, which releases the locks that it took. */
extern ErrorData *subtransaction_look(void (*run)(const void *argument), const void *argument);

/* A lost connection, deadlock, cancel, shutdown or the like, which nothing may swallow. */
extern bool error_is_passing(int sqlstate);

#endif
