/*
 * board.h
 *		What a replicat and its jobs share while they copy tables under one snapshot.
 */
#ifndef DDLGATE_SYNC_ROWS_BOARD_H
#define DDLGATE_SYNC_ROWS_BOARD_H

#include "replication/origin.h"
#include "storage/block.h"
#include "storage/latch.h"
#include "storage/spin.h"

#include "store/process.h"

#define BOARD_TEXT_SIZE 2048

typedef enum TaskState
{
	TASK_WAITING,
	TASK_SIZING,   /* a job has taken it, and may yet split it */
	TASK_IN_PARTS, /* any job may take its next blocks */
	TASK_ALONE,	   /* one job is finishing it */
	TASK_DONE,
	TASK_SPOILED /* it is left for the next snapshot */
} TaskState;

/* One source table. */
typedef struct CopyTask
{
	int64 request;
	Oid source;
	Oid target;			 /* InvalidOid if there is none */
	bool created;		 /* see MARK_CREATED */
	bool alone;			 /* no other table's rows go to its target */
	bool fills_copies;	 /* see Filling.  That takes one job, and one commit */
	bool defers_indexes; /* and nothing needs the indexes until all rows are in */
	int64 rows_estimated;
	int64 bytes_estimated;

	TaskState state;
	int jobs; /* that have parts of it still to commit */
	BlockNumber blocks;
	BlockNumber next_block;
	BlockNumber blocks_done;
	int64 rows;
	int64 bytes;
	TimestampTz started_at;
	TimestampTz counted_at;
	Oid misplaced_under; /* see Filling */
} CopyTask;

/* How far the one job of a reload is. */
typedef enum ReloadStep
{
	RELOAD_STARTING,
	RELOAD_LOCKED, /* nobody else can write its tables */
	RELOAD_COPIED  /* it is applying the changes that came after the snapshot */
} ReloadStep;

/* The first error of a job.  An empty text stands for none. */
typedef struct JobError
{
	int sqlstate;
	char message[BOARD_TEXT_SIZE];
	char detail[BOARD_TEXT_SIZE];
	char hint[BOARD_TEXT_SIZE];
	char context[BOARD_TEXT_SIZE];
	char table[BOARD_TEXT_SIZE]; /* these two are for the history, if a row failed */
	char change[BOARD_TEXT_SIZE];
} JobError;

typedef struct Board
{
	/* Set before any job starts */
	Oid database;
	NameData replicat;
	char source_address[BOARD_TEXT_SIZE];
	NameData source_started_at;
	NameData source_database;
	NameData source_identity;
	int source_encoding;
	int leader; /* the replicat's process */
	Latch *leader_latch;
	RepOriginId origin;
	bool replaces; /* a reload: one job replaces the rows of all the tables in one transaction */
	bool mends;	   /* and changes only those that differ */
	bool may_split;
	bool careful;
	int ntasks;

	slock_t lock;	   /* for all that follows, and for the tasks */
	NameData snapshot; /* empty until the jobs may read */
	int next_task;
	int tasks_done;
	bool wants_care;
	char spoiled_by[BOARD_TEXT_SIZE];
	JobError error;

	ReloadStep step;
	int64 spooled; /* bytes of later changes that the replicat has written */
	int64 applied;
	bool spool_is_whole;

	CopyTask tasks[FLEXIBLE_ARRAY_MEMBER];
} Board;

/* Run one short statement under the board's lock. */
#define BOARD_DO(board, statement)                                                                 \
	do                                                                                             \
	{                                                                                              \
		SpinLockAcquire(&(board)->lock);                                                           \
		statement;                                                                                 \
		SpinLockRelease(&(board)->lock);                                                           \
	} while (0)

#endif
