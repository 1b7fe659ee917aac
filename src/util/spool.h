/*
 * spool.h
 *		A temporary file of byte strings, written and then read in order.
 */
#ifndef DDLGATE_UTIL_SPOOL_H
#define DDLGATE_UTIL_SPOOL_H

#include "lib/stringinfo.h"
#include "storage/buffile.h"

extern void spool_write(BufFile *spool, const void *data, size_t length);
extern void spool_rewind(BufFile *spool);

/* The next string, in the current memory context. */
extern StringInfoData spool_read(BufFile *spool);

#endif
