/*
 * wal_commits.h
 *		Finding this database's commit records in the server's WAL.
 */
#ifndef DDLGATE_UTIL_WAL_COMMITS_H
#define DDLGATE_UTIL_WAL_COMMITS_H

#include "access/xlogdefs.h"
#include "datatype/timestamp.h"

/* No caller reads more WAL than this at once. */
#define WAL_SEARCH_LIMIT ((XLogRecPtr) 256 * 1024 * 1024)

typedef struct WalCommit
{
	TimestampTz time;
	TimestampTz decoded_time; /* what a plugin is told: for replicated work, its origin's */
} WalCommit;

typedef enum WalSearch
{
	WAL_FOUND,
	WAL_NOT_FOUND,
	WAL_REMOVED /* nor found, but some of that WAL is gone */
} WalSearch;

/* The first that starts in [start, end) and was made after the given time. */
extern WalSearch wal_find_commit(XLogRecPtr start, XLogRecPtr end, TimestampTz after,
								 WalCommit *commit);

#endif
