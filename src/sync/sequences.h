/*
 * sequences.h
 *		Polling the source's sequences, and advancing the target's.
 *
 * Each is called outside a transaction, and commits its own work.
 */
#ifndef DDLGATE_SYNC_SEQUENCES_H
#define DDLGATE_SYNC_SEQUENCES_H

#include "utils/relcache.h"

#include "apply/state/applier.h"
#include "remote/source.h"
#include "wire/answers.h"

/*
 * Read the captured sequences' values, into the current memory context.  NIL if none moved.  Sets
 * *met_lock if it left out one that an open transaction has altered or dropped.
 */
extern List *sequences_read(Applier *applier, Source *source, bool *met_lock);

/* Have the next reading leave out nothing, as the target's sequences may have changed. */
extern void sequences_forget(void);

/* Advance the target's to those, once the stream has passed the point where they were read. */
extern void sequences_advance(Applier *applier, List *values);

/* setval() keeps a lock until its transaction ends. */
#define SEQUENCES_PER_TRANSACTION 50

/* These two need a transaction.  The target's, under AccessShareLock; else NULL. */
extern Relation sequence_open_if_behind(const Applier *applier, const SequenceValue *value);

/* Forward or back.  False, with a warning, if the value is out of the target's bounds. */
extern bool sequence_set_exactly(const Applier *applier, const SequenceValue *value);

#endif
