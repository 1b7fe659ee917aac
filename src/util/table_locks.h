/*
 * table_locks.h
 *		Locking many tables without making another transaction the victim of a deadlock.
 */
#ifndef DDLGATE_UTIL_TABLE_LOCKS_H
#define DDLGATE_UTIL_TABLE_LOCKS_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

/* Takes a list of OIDs, and returns with every lock held until the transaction ends. */
extern void lock_tables_giving_way(const List *tables, LOCKMODE mode);

#endif
