/*
 * position.h
 *		The replicat's position, kept in its replication origin and in ddlgate.saved_position.
 */
#ifndef DDLGATE_APPLY_TXN_POSITION_H
#define DDLGATE_APPLY_TXN_POSITION_H

#include "apply/state/applier.h"

/*
 * Take the origin for the rest of this process's life, and read the position into applier->link.
 * Returns the timelines that were followed, or NULL if they are not known.  Needs a transaction.
 */
extern const char *position_acquire(Applier *applier);

/* Where the last transaction that changed the target ends in the source's WAL. */
extern XLogRecPtr position_of_origin(void);

/*
 * Whether the origin is known to be no earlier than any position that was acknowledged without a
 * row to save it in.  It is, unless the server has restarted since.  Needs a transaction.
 */
extern bool position_is_exact(const Replicat *replicat);

/* Make commits the origin's.  From then on position_is_exact is true, so the position must be. */
extern void position_engage(const Applier *applier);

/* Finish its rows, and commit the local transaction.  last, or NULL, is what it completes. */
extern void position_commit(Applier *applier, const SourceCommit *last);

/* Move on over a stretch that holds nothing to apply.  No transaction may be open. */
extern void position_pass(Applier *applier, XLogRecPtr reached);

/* Put what has been passed, and any other change to the saved position, in WAL.  Likewise. */
extern void position_save(Applier *applier);

/* How much of what has been passed is in WAL, which holds it by link.position.local. */
extern XLogRecPtr position_saved(const Applier *applier);

/* Let lanes commit with the origin, or take it back once they are idle or gone. */
extern void position_lend(const Applier *applier, bool lends);

/* Call it before a rollback, which would otherwise record the position of a failed commit. */
extern void position_withdraw(void);

#endif
