/*
 * position.h
 *		The replicat's position, kept in its replication origin.
 */
#ifndef DDLGATE_APPLY_TXN_POSITION_H
#define DDLGATE_APPLY_TXN_POSITION_H

#include "datatype/timestamp.h"

#include "apply/state/applier.h"

/* Take the origin for the rest of this process's life.  Needs a transaction. */
extern void position_acquire(Applier *applier);

/* Make commits the origin's.  From then on position_is_exact is true, so the position must be. */
extern void position_engage(const Applier *applier);

/* All that the source committed before this is applied; and the same, once flushed here. */
extern XLogRecPtr position_applied(void);
extern XLogRecPtr position_flush(void);

/* Finish its rows, and commit the local transaction together with a position, if that is valid. */
extern void position_commit(Applier *applier, XLogRecPtr position, TimestampTz source_time);

/* Move on over a stretch that holds nothing to apply.  No transaction may be open. */
extern void position_pass(XLogRecPtr position);

/*
 * Whether the position is known to be no earlier than any that was acknowledged, which it is
 * unless the server has restarted since.  Needs a transaction.
 */
extern bool position_is_exact(const Replicat *replicat);

/* Call it before a rollback, which would otherwise record the position of a failed commit. */
extern void position_withdraw(void);

#endif
