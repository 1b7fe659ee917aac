/*
 * as_of.h
 *		On the source: looking names up as a load's snapshot sees them.
 */
#ifndef DDLGATE_SERVE_AS_OF_H
#define DDLGATE_SERVE_AS_OF_H

/*
 * Call a function with the catalog caches set back to the transaction's snapshot, if it has one.
 * The function may run no query and take no snapshot.  Its locks are released.
 */
extern void as_of_snapshot(void (*run)(const void *argument), const void *argument);

#endif
