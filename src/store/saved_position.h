/*
 * saved_position.h
 *		What a replicat keeps beside its origin, to recognize its source's history.
 */
#ifndef DDLGATE_STORE_SAVED_POSITION_H
#define DDLGATE_STORE_SAVED_POSITION_H

#include "access/xlogdefs.h"
#include "datatype/timestamp.h"

/* Which WAL a source has. */
typedef struct SourceHistory
{
	uint64 system_id;
	const char *timelines; /* each with its end, but for the last: "1 0/3000158 2" */
	bool is_standby;
	XLogRecPtr end; /* of what it has flushed, or replayed */
} SourceHistory;

/* A transaction of the source.  The place where a slot began has only end_lsn. */
typedef struct SourceCommit
{
	XLogRecPtr commit_lsn;
	XLogRecPtr end_lsn;
	TimestampTz time;
	int64 xid;
} SourceCommit;

/* The fixed part of a row of ddlgate.saved_position. */
typedef struct SavedPosition
{
	uint64 system_id;
	XLogRecPtr released;	 /* the source may have been told to forget this much */
	TimestampTz heard_at;	 /* by its clock; all that it had sent by then was committed earlier */
	SourceCommit applied;	 /* the last that changed the target */
	SourceCommit committing; /* takes the place of applied if the origin has reached its end */
	SourceCommit seen;		 /* the last that came, even if the rules left nothing of it */
	SourceCommit failed;	 /* the last that it abended in, which any skips are meant for */
	bool source_was_standby;
	bool source_drained; /* it shut down with everything acknowledged */
} SavedPosition;

/* Returns the timelines; NULL if the replicat has no row, as under catalog 1.0.  */
extern char *saved_position_read(const char *replicat, SavedPosition *position);

/* Give it a new row in this transaction, unless the catalog is still 1.0. */
extern void saved_position_replace(const char *replicat, const SavedPosition *position,
								   const SourceHistory *history);

/* The same for a slot that has just been made, and begins at start. */
extern void saved_position_begin(const char *replicat, const SourceHistory *history,
								 XLogRecPtr start);

/* A stopped replicat does not see what becomes of a source that it saw shut down. */
extern void saved_position_stop_watching(const char *replicat);

/* Overwrite its row, which no rollback undoes.  Returns the end of the WAL record. */
extern XLogRecPtr saved_position_write(const char *replicat, const SavedPosition *position);

#endif
