/*
 * continuity.h
 *		Whether the stream can go on from the replicat's position.
 */
#ifndef DDLGATE_WORKER_CONTINUITY_H
#define DDLGATE_WORKER_CONTINUITY_H

#include "apply/state/applier.h"

/*
 * Raises an error if it cannot; else saves the history that it found, and sets the position to
 * stream from.  Returns the end of the source's WAL.  No transaction may be open.
 *
 * With same_run, this very run of the source's server has just been streaming to this worker, and
 * its WAL is not searched.
 */
extern XLogRecPtr continuity_establish(Applier *applier, Source *source, const char *identity,
									   bool same_run);

/* Raises an error if the slot has released what the replicat lacks. */
extern void continuity_check_slot(const Applier *applier, XLogRecPtr slot);

/* A load is about to make a new slot, in whatever history the source has. */
extern void continuity_restart(Applier *applier, Source *source);

#endif
