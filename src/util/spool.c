/*
 * spool.c
 *		A temporary file of byte strings, written and then read in order.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "util/spool.h"

void
spool_write(BufFile *spool, const void *data, size_t length)
{
	/* A file that outgrows its segment allocates, and that must last as long as it does. */
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(spool));
	int count = (int) length;

	BufFileWrite(spool, &count, sizeof(count));
	BufFileWrite(spool, unconstify(void *, data), length);
	MemoryContextSwitchTo(caller);
}

void
spool_rewind(BufFile *spool)
{
	if (BufFileSeek(spool, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR), errmsg("could not rewind a temporary file"));
}

static void
read_exactly(BufFile *spool, void *data, size_t length)
{
	if (BufFileRead(spool, data, length) != length)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR), errmsg("a temporary file ends too soon"));
}

StringInfoData
spool_read(BufFile *spool)
{
	StringInfoData string = {0};

	read_exactly(spool, &string.len, sizeof(string.len));
	string.data = palloc(string.len);
	read_exactly(spool, string.data, string.len);
	return string;
}
