/*
 * slot_lag.c
 *		How far a slot is behind, in time.
 *
 * The server knows that only while a reader is connected and moving, which is not when it matters.
 * So the WAL itself is asked: the lag is the age of the first commit that the slot has yet to pass.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlogreader.h"
#include "access/xlogutils.h"
#include "access/xlog.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/pg_lsn.h"
#include "utils/timestamp.h"

/* No more WAL than this is read for one slot; the lag is then not known. */
#define SEARCH_LIMIT ((XLogRecPtr) 256 * 1024 * 1024)

PG_FUNCTION_INFO_V1(ddlgate_slot_lag);

/* 0 unless the record commits a transaction of this database. */
static TimestampTz
commit_time(XLogReaderState *reader)
{
	uint8 info = XLogRecGetInfo(reader);
	uint8 operation = info & XLOG_XACT_OPMASK;
	xl_xact_parsed_commit commit;

	if (XLogRecGetRmid(reader) != RM_XACT_ID ||
		(operation != XLOG_XACT_COMMIT && operation != XLOG_XACT_COMMIT_PREPARED))
		return 0;
	ParseCommitRecord(info, (xl_xact_commit *) XLogRecGetData(reader), &commit);
	return commit.dbId == MyDatabaseId ? commit.xact_time : 0;
}

/* DT_NOEND if there is none, and 0 if the search gave up. */
static TimestampTz
first_commit_after(XLogReaderState *reader, XLogRecPtr start)
{
	char *error;

	if (XLogRecPtrIsInvalid(XLogFindNextRecord(reader, start)))
		return DT_NOEND;
	while (XLogReadRecord(reader, &error) != NULL)
	{
		TimestampTz time = commit_time(reader);

		if (time != 0 || reader->EndRecPtr - start > SEARCH_LIMIT)
			return time;
		CHECK_FOR_INTERRUPTS();
	}
	return DT_NOEND;
}

static TimestampTz
search_wal(XLogRecPtr start)
{
	ReadLocalXLogPageNoWaitPrivate page_state = {0};
	XLogReaderState *reader = XLogReaderAllocate(
		wal_segment_size, NULL,
		XL_ROUTINE(.page_read = read_local_xlog_page_no_wait, .segment_open = wal_segment_open,
				   .segment_close = wal_segment_close),
		&page_state);
	volatile TimestampTz time = 0;

	if (reader == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	PG_TRY();
	{
		time = first_commit_after(reader, start);
	}
	PG_FINALLY();
	{
		XLogReaderFree(reader); /* closes its file */
	}
	PG_END_TRY();
	return time;
}

Datum
ddlgate_slot_lag(PG_FUNCTION_ARGS)
{
	XLogRecPtr start = PG_GETARG_LSN(0);
	TimestampTz since = start < (XLogRecPtr) wal_segment_size ? 0 : search_wal(start);
	TimestampTz now = GetCurrentTimestamp();

	if (since == 0)
		PG_RETURN_NULL();
	return DirectFunctionCall2(timestamp_mi, TimestampTzGetDatum(now),
							   TimestampTzGetDatum(Min(since, now)));
}
