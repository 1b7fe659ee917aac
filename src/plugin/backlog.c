/*
 * backlog.c
 *		Decoding a backlog of WAL in runs of many records.
 *
 * A walsender polls its socket after every record, an index's included, and in a backlog that
 * system call takes longer than all of the decoding.  So while much WAL is waiting, the plugin runs
 * the same two calls as the walsender, read and decode, many times in a row.
 *
 * It does so from the origin filter, the only callback that runs while WAL is being read, and only
 * for a row change.  The server asks the filter before it has queued anything of such a record, and
 * when told to pass over it never looks at it again.  The walsender takes its position from the
 * reader afterwards, and until then reports an earlier one, which is always safe.
 *
 * The server promises none of this: it is the order of calls in versions 15 to 18, and must be
 * checked for each new one.  ddlgate.decode_in_runs turns it off.
 */
#include "postgres.h"

#include "access/rmgr.h"
#include "miscadmin.h"
#include "replication/decode.h"
#include "utils/guc.h"

#include "plugin/backlog.h"

#define RECORDS_PER_RUN 1000

/* The last of the WAL is left to the walsender, which knows what to do at its end. */
#define BACKLOG_MARGIN (2 * XLOG_BLCKSZ)

static bool decode_in_runs = true;

void
backlog_init(void)
{
	DefineCustomBoolVariable(
		"ddlgate.decode_in_runs", "Lets a walsender decode a backlog in runs of many records.",
		"When off, it polls its connection after each record, which is slower.", &decode_in_runs,
		true, PGC_SIGHUP, 0, NULL, NULL, NULL);
}

/* False if the server is shutting down. */
static bool
read_record(XLogReaderState *reader)
{
	char *complaint = NULL;
	bool read = XLogReadRecord(reader, &complaint) != NULL;

	if (complaint)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("could not read WAL after %X/%X: %s", LSN_FORMAT_ARGS(reader->EndRecPtr),
					   complaint));
	return read;
}

static void
decode_run(LogicalDecodingContext *decoding, XLogRecPtr end)
{
	XLogReaderState *reader = decoding->reader;
	int left = RECORDS_PER_RUN;

	do
	{
		CHECK_FOR_INTERRUPTS();
		LogicalDecodingProcessRecord(decoding, reader);
	} while (--left > 0 && reader->EndRecPtr + BACKLOG_MARGIN < end && read_record(reader));
}

bool
backlog_decode(Output *output)
{
	LogicalDecodingContext *decoding = output->decoding;
	RmgrId manager = XLogRecGetRmid(decoding->reader);
	XLogRecPtr end;

	/*
	 * The run's own records come through the filter too.  The SQL functions that decode have a loop
	 * of their own, which must stop where it is told.
	 */
	if (output->is_in_run || !decode_in_runs || (manager != RM_HEAP_ID && manager != RM_HEAP2_ID) ||
		!output_is_streaming(decoding))
		return false;
	end = output_wal_end();
	if (decoding->reader->EndRecPtr + BACKLOG_MARGIN >= end)
		return false;
	output->is_in_run = true;
	PG_TRY();
	{
		decode_run(decoding, end);
	}
	PG_FINALLY();
	{
		output->is_in_run = false;
	}
	PG_END_TRY();
	return true;
}
