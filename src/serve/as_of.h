/*
 * as_of.h
 *		Looking at the catalogs as the transaction's snapshot sees them.
 */
#ifndef DDLGATE_SERVE_AS_OF_H
#define DDLGATE_SERVE_AS_OF_H

/*
 * Call a function with the catalog caches set back to the transaction's snapshot, if it has one.
 * The function may run queries that only read.  Its locks are released.
 */
extern void as_of_snapshot(void (*run)(const void *argument), const void *argument);

/* Raises an error, in the name of an SQL function, unless the transaction has such a snapshot. */
extern void as_of_require_snapshot(const char *function);

/* Promise to read no user's index, so that CREATE INDEX CONCURRENTLY need not wait for it. */
extern void as_of_shun_indexes(void);

#endif
