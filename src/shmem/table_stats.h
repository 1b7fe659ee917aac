/*
 * table_stats.h
 *		Each replicat's counters for each of its tables, in shared memory.
 */
#ifndef DDLGATE_SHMEM_TABLE_STATS_H
#define DDLGATE_SHMEM_TABLE_STATS_H

#include "nodes/pg_list.h"

#include "shmem/process_entry.h"

#define FIRST_TABLE_COUNTER COUNTER_INSERTS
#define TABLE_COUNTERS (COUNTER_COUNT - FIRST_TABLE_COUNTER)

typedef struct TableStats
{
	NameData process;
	Oid database;
	Oid relid;
	int64 counters[TABLE_COUNTERS];
} TableStats;

extern void table_stats_init(void);

/* Adds counts, which are indexed by Counter, when the transaction commits. */
extern void table_stats_add(const char *process, Oid relid, const int64 *counts);

/* Copies of this database's. */
extern List *table_stats_list(void);

/* process NULL is all of the database's, and relid InvalidOid all of the process's. */
extern void table_stats_forget(Oid database, const char *process, Oid relid);

#endif
