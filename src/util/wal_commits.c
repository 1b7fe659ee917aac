/*
 * wal_commits.c
 *		Finding this database's commit records in the server's WAL.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "access/xlogreader.h"
#include "access/xlogutils.h"
#include "miscadmin.h"

#include "util/wal_commits.h"

static bool
read_commit(XLogReaderState *reader, WalCommit *commit)
{
	uint8 info = XLogRecGetInfo(reader);
	uint8 operation = info & XLOG_XACT_OPMASK;
	xl_xact_parsed_commit parsed;

	if (XLogRecGetRmid(reader) != RM_XACT_ID ||
		(operation != XLOG_XACT_COMMIT && operation != XLOG_XACT_COMMIT_PREPARED))
		return false;
	ParseCommitRecord(info, (xl_xact_commit *) XLogRecGetData(reader), &parsed);
	commit->time = parsed.xact_time;
	commit->decoded_time =
		(parsed.xinfo & XACT_XINFO_HAS_ORIGIN) ? parsed.origin_timestamp : parsed.xact_time;
	return parsed.dbId == MyDatabaseId;
}

static WalSearch
search(XLogReaderState *reader, XLogRecPtr start, XLogRecPtr end, TimestampTz after,
	   WalCommit *commit)
{
	char *error;

	if (XLogRecPtrIsInvalid(XLogFindNextRecord(reader, start)))
		return WAL_NOT_FOUND;
	while (XLogReadRecord(reader, &error) != NULL && reader->ReadRecPtr < end)
	{
		if (read_commit(reader, commit) && commit->time > after)
			return WAL_FOUND;
		CHECK_FOR_INTERRUPTS();
	}
	return WAL_NOT_FOUND;
}

/* The reader holds nothing but a file, so its error needs no rollback. */
static WalSearch
try_search(XLogRecPtr start, XLogRecPtr end, TimestampTz after, WalCommit *commit)
{
	MemoryContext caller = CurrentMemoryContext;
	ReadLocalXLogPageNoWaitPrivate page_state = {0};
	XLogReaderState *reader = XLogReaderAllocate(
		wal_segment_size, NULL,
		XL_ROUTINE(.page_read = read_local_xlog_page_no_wait, .segment_open = wal_segment_open,
				   .segment_close = wal_segment_close),
		&page_state);
	volatile WalSearch result = WAL_REMOVED;

	if (reader == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	PG_TRY();
	{
		result = search(reader, start, end, after, commit);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		if (geterrcode() != ERRCODE_UNDEFINED_FILE)
		{
			XLogReaderFree(reader);
			PG_RE_THROW();
		}
		FlushErrorState();
	}
	PG_END_TRY();
	XLogReaderFree(reader);
	return result;
}

WalSearch
wal_find_commit(XLogRecPtr start, XLogRecPtr end, TimestampTz after, WalCommit *commit)
{
	WalSearch otherwise = WAL_NOT_FOUND;

	for (; start < end; start += wal_segment_size - start % wal_segment_size)
	{
		WalSearch result = try_search(start, end, after, commit);

		if (result != WAL_REMOVED)
			return result == WAL_FOUND ? WAL_FOUND : otherwise;
		otherwise = WAL_REMOVED;
	}
	return otherwise;
}
