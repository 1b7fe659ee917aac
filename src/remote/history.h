/*
 * history.h
 *		Which WAL the source has, and where it parts from what a replicat has followed.
 */
#ifndef DDLGATE_REMOTE_HISTORY_H
#define DDLGATE_REMOTE_HISTORY_H

#include "remote/source.h"
#include "store/process.h"
#include "store/saved_position.h"

typedef enum ForkKind
{
	FORK_NONE,
	FORK_AHEAD,	 /* the source has left the timeline that was followed */
	FORK_BEHIND, /* it is on one that was followed earlier */
	FORK_APART	 /* each has a timeline that the other lacks */
} ForkKind;

typedef struct Fork
{
	ForkKind kind;
	XLogRecPtr lsn; /* the WAL before it is the same on both; PG_UINT64_MAX with FORK_NONE */
} Fork;

/* Needs a replication connection. */
extern SourceHistory history_read(Source *source);

/* Both are SourceHistory.timelines. */
extern Fork history_fork(const char *followed, const char *found);

/*
 * Whether the source's WAL has each of two transactions, of which the second is no earlier.  They
 * are looked for by decoding from the replicat's slot, which stays where it is.
 */
extern void history_find_commits(Source *source, const Replicat *replicat, const char *identity,
								 const SourceCommit commits[2], bool found[2]);

/* These three need source_catalog_is_current().  WAL that is gone proves nothing. */
extern bool history_lacks_commit(Source *source, const SourceCommit *commit);
extern bool history_has_later_commit(Source *source, XLogRecPtr start, XLogRecPtr end,
									 TimestampTz time);
extern XLogRecPtr history_signed_otherwise(Source *source, XLogRecPtr since);

/* Where pg_upgrade made a slot anew; InvalidXLogRecPtr if it did not. */
extern XLogRecPtr history_upgraded_at(Source *source, const char *slot);

#endif
