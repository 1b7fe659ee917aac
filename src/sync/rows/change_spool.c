/*
 * change_spool.c
 *		The changes that come after a reload's snapshot, on their way from the replicat to its job.
 *
 * One process reads the file while the other extends it, through many transactions, which the
 * server's shared temporary files do not allow.  Its name has the server remove it after a crash.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "catalog/pg_tablespace.h"
#include "common/file_utils.h"
#include "storage/fd.h"
#include "utils/wait_event.h"

#include "sync/rows/change_spool.h"

/* The file is a series of frames, each of which is a length and whole messages. */
#define FRAME_BYTES 65536

struct ChangeSpool
{
	File file;
	bool is_writer;
	int64 length;
	StringInfoData frame;
};

static void
close_spool(dsm_segment *segment, Datum argument)
{
	ChangeSpool *spool = (ChangeSpool *) DatumGetPointer(argument);

	if (spool->is_writer)
		unlink(FilePathName(spool->file));
	FileClose(spool->file);
}

ChangeSpool *
change_spool_open(dsm_segment *segment, bool create)
{
	ChangeSpool *spool = palloc0(sizeof(ChangeSpool));
	char folder[MAXPGPATH];
	char *path;

	TempTablespacePath(folder, DEFAULTTABLESPACE_OID);
	(void) MakePGDirectory(folder);
	path = psprintf("%s/" PG_TEMP_FILE_PREFIX ".ddlgate.%u", folder, dsm_segment_handle(segment));
	spool->file = PathNameOpenFile(path, create ? O_RDWR | O_CREAT | O_TRUNC : O_RDONLY);
	if (spool->file < 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not open file \"%s\": %m", path));
	spool->is_writer = create;
	initStringInfo(&spool->frame);
	on_dsm_detach(segment, close_spool, PointerGetDatum(spool));
	return spool;
}

static void
append(ChangeSpool *spool, char *data, int length)
{
	if (FileWrite(spool->file, data, length, spool->length, WAIT_EVENT_BUFFILE_WRITE) != length)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write to file \"%s\": %m", FilePathName(spool->file)));
	spool->length += length;
}

int64
change_spool_flush(ChangeSpool *spool)
{
	if (spool->frame.len > 0)
	{
		append(spool, (char *) &spool->frame.len, sizeof(spool->frame.len));
		append(spool, spool->frame.data, spool->frame.len);
		resetStringInfo(&spool->frame);
	}
	return spool->length;
}

void
change_spool_add(ChangeSpool *spool, const WireMessage *message)
{
	wire_put_message(&spool->frame, message);
	if (spool->frame.len >= FRAME_BYTES)
		(void) change_spool_flush(spool);
}

static void
take(ChangeSpool *spool, char *data, int length, int64 *offset)
{
	if (FileRead(spool->file, data, length, *offset, WAIT_EVENT_BUFFILE_READ) != length)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR),
				errmsg("could not read from file \"%s\": %m", FilePathName(spool->file)));
	*offset += length;
}

WireReader
change_spool_read(ChangeSpool *spool, int64 *offset)
{
	int length;

	take(spool, (char *) &length, sizeof(length), offset);
	resetStringInfo(&spool->frame);
	enlargeStringInfo(&spool->frame, length);
	take(spool, spool->frame.data, length, offset);
	spool->frame.len = length;
	return wire_reader(&spool->frame);
}
