/*
 * process_entry.h
 *		What shared memory holds for one extract or replicat.
 */
#ifndef DDLGATE_SHMEM_PROCESS_ENTRY_H
#define DDLGATE_SHMEM_PROCESS_ENTRY_H

#include "access/xlogdefs.h"
#include "datatype/timestamp.h"
#include "storage/latch.h"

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
	COUNTER_CONFLICTS,
	COUNTER_COUNT
} Counter;

#define SHARED_TEXT_SIZE 1024

/* A snapshot of the source that a worker lends; see loan.c. */
typedef struct Loan
{
	uint64 number; /* of the latest ask */
	bool is_open;
	NameData snapshot; /* empty unless it is on offer */
} Loan;

/* What a running verify, resync or switchover shows. */
typedef struct InquiryProgress
{
	NameData phase;
	char table[4 * NAMEDATALEN + 8];
	int tables_done;
	int tables_total;
	int64 rows;
} InquiryProgress;

typedef struct SharedProcess
{
	Oid database; /* InvalidOid once forgotten; the entry is free when pid is 0 too */
	NameData name;
	int64 counters[COUNTER_COUNT];

	/* What dropping the database would leave on the source.  Empty for an extract. */
	NameData slot_name;
	char source[SHARED_TEXT_SIZE]; /* masked */

	/* For the launcher */
	bool wanted; /* a worker is to be launched, which finds out from the catalog whether to run */
	int pid;
	Latch *latch;
	int failed_launches;
	TimestampTz next_launch;

	/* What the worker shows; it stays after the worker has gone. */
	char error[SHARED_TEXT_SIZE];	/* empty unless it is retrying, or could not be launched */
	char waiting[SHARED_TEXT_SIZE]; /* what a load or reload is waiting for, or empty */
	TimestampTz fault_changed_at;	/* when error last became empty, or ceased to be; or 0 */
	XLogRecPtr applied;
	XLogRecPtr source_end;
	TimestampTz behind_since;
	uint64 sync_ticket;
	uint64 sync_served;

	int inquirer; /* the process that runs a verify, resync or switchover; or 0 */
	InquiryProgress inquiry;
	Loan loan;
} SharedProcess;

#endif
