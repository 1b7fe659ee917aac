/*
 * stats.h
 *		Each process's counters, in shared memory.
 */
#ifndef DDLGATE_SHMEM_STATS_H
#define DDLGATE_SHMEM_STATS_H

typedef enum Counter
{
	COUNTER_OPERATIONS,
	COUNTER_MAPPED,
	COUNTER_UNMAPPED,
	COUNTER_OTHER,
	COUNTER_EXCLUDED,
	COUNTER_ERRORS,
	COUNTER_RETRIED,
	COUNTER_DISCARDED,
	COUNTER_IGNORED,
	COUNTER_INSERTS,
	COUNTER_UPDATES,
	COUNTER_DELETES,
	COUNTER_TRUNCATES,
	COUNTER_COUNT
} Counter;

/* Counts when the transaction commits; a rollback, to a savepoint too, takes it back. */
extern void stats_add(const char *process, Counter counter, int64 amount);

/* Counts at once. */
extern void stats_add_now(const char *process, Counter counter, int64 amount);

extern void stats_init(void);

#endif
