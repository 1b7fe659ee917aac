/*
 * stats.h
 *		Each process's counters, in shared memory.
 */
#ifndef DDLGATE_SHMEM_STATS_H
#define DDLGATE_SHMEM_STATS_H

#include "shmem/process_entry.h"

/* Counts when the transaction commits; a rollback, to a savepoint too, takes it back. */
extern void stats_add(const char *process, Counter counter, int64 amount);

/* Counts at once. */
extern void stats_add_now(const char *process, Counter counter, int64 amount);

extern void stats_init(void);

#endif
