/*
 * copier.h
 *		The replicat's side of loads and reloads, as steps between source transactions.
 */
#ifndef DDLGATE_SYNC_COPIER_H
#define DDLGATE_SYNC_COPIER_H

#include "sync/job/snapshot.h"
#include "apply/state/applier.h"
#include "wire/stream.h"

typedef struct Copier Copier;

/*
 * source is an ordinary connection.  snapshot is that of load_begin(), or NULL.  The copier and its
 * jobs end with the current memory context.  Like the next two, it is called outside a transaction.
 */
extern Copier *copier_create(Applier *applier, Source *source, SourceSnapshot *snapshot);

/* Look for new requests. */
extern void copier_look(Copier *copier);

/*
 * Do what can be done, now that all before reached is applied and nothing more.  source_end is the
 * end of the source's WAL when last heard.  True if the stream must stand still: call it again.
 */
extern bool copier_step(Copier *copier, XLogRecPtr reached, XLogRecPtr source_end);

/* Whether that must be called before the transaction that commits at reached.  Cheap. */
extern bool copier_is_due(const Copier *copier, XLogRecPtr reached, TimestampTz now);

/* Lend a snapshot for the ask of that number, when nothing is left to copy; see shmem/loan.c. */
extern void copier_lend(Copier *copier, uint64 number);

/* Whether some table has yet to be copied. */
extern bool copier_is_busy(const Copier *copier);

/* The same, or a snapshot to be lent.  If so, it is due at least this often. */
extern bool copier_is_active(const Copier *copier);
#define COPIER_STEP_MS 50

/* Sees each message, and may change it.  False keeps it from being applied. */
extern bool copier_lets_pass(Copier *copier, WireMessage *message);

#endif
