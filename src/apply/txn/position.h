/*
 * position.h
 *		The replicat's position, kept in its replication origin.
 */
#ifndef DDLGATE_APPLY_TXN_POSITION_H
#define DDLGATE_APPLY_TXN_POSITION_H

#include "store/process.h"
#include "datatype/timestamp.h"

/* Take the origin for the rest of this process's life.  Needs a transaction. */
extern void origin_acquire(const Replicat *replicat);

/* Make commits the origin's.  From then on origin_is_exact is true, so the position must be. */
extern void origin_engage(void);

/* All that the source committed before this is applied; and the same, once flushed here. */
extern XLogRecPtr origin_position(void);
extern XLogRecPtr origin_flush(void);

/* Commit the local transaction together with a new position. */
extern void origin_commit(XLogRecPtr position, TimestampTz source_time);

/* Move on over a stretch that holds nothing to apply.  No transaction may be open. */
extern void origin_pass(XLogRecPtr position);

/*
 * Whether the position is known to be no earlier than any that was acknowledged, which it is
 * unless the server has restarted since.  Needs a transaction.
 */
extern bool origin_is_exact(const Replicat *replicat);

/* Call it before a rollback, which would otherwise record the position of a failed commit. */
extern void origin_withdraw(void);

#endif
