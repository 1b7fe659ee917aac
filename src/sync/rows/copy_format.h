/*
 * copy_format.h
 *		The rows of a COPY, as the stream's.
 */
#ifndef DDLGATE_SYNC_ROWS_COPY_FORMAT_H
#define DDLGATE_SYNC_ROWS_COPY_FORMAT_H

#include "remote/source.h"
#include "wire/changes.h"

typedef struct CopyReader
{
	Source *source;
	bool binary;
	bool awaits_header;
	RowChange change; /* lasts until the next row is read */
} CopyReader;

/* Start a COPY of a table or a query, and mark in its description how each column will come. */
extern CopyReader copy_reader_start(Source *source, const char *what, WireTable *description);

/* False after the last row. */
extern bool copy_reader_next(CopyReader *reader);

#endif
