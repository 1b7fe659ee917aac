/*
 * change_spool.h
 *		The changes that come after a reload's snapshot, on their way from the replicat to its job.
 */
#ifndef DDLGATE_SYNC_ROWS_CHANGE_SPOOL_H
#define DDLGATE_SYNC_ROWS_CHANGE_SPOOL_H

#include "storage/dsm.h"

#include "wire/stream.h"

typedef struct ChangeSpool ChangeSpool;

/* The replicat makes it and the job opens it.  Each has it until it detaches the segment. */
extern ChangeSpool *change_spool_open(dsm_segment *segment, bool create);

extern void change_spool_add(ChangeSpool *spool, const WireMessage *message);

/* Returns how many bytes the job may read. */
extern int64 change_spool_flush(ChangeSpool *spool);

/* The messages that start at *offset, which is moved past them.  They last until the next call. */
extern WireReader change_spool_read(ChangeSpool *spool, int64 *offset);

#endif
