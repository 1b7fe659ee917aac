/*
 * named_slot.h
 *		A slot that the user has named, and that someone else may make.
 */
#ifndef DDLGATE_REMOTE_NAMED_SLOT_H
#define DDLGATE_REMOTE_NAMED_SLOT_H

#include "remote/source.h"

/* Raises an error if it is another replicat's.  True if it was nobody's until now. */
extern bool named_slot_claim(Source *source, const Replicat *replicat);

/* As source_find_slot.  Raises an error if it is in use, or was made for something else. */
extern const QueryRow *named_slot_find(Source *source, const char *slot);

/* As source_create_slot, but a slot that exists is kept.  Its stream so far is passed over. */
extern XLogRecPtr named_slot_start(Source *source, const char *slot, bool use_snapshot);

/* Drop it and give up the claim, unless it has become another replicat's. */
extern void named_slot_drop(Source *source, const char *slot);

/* Give up the claim in a rollback: it raises no error, and returns false rather than wait long. */
extern bool named_slot_try_release(Source *source, const char *slot);

#endif
