/*
 * add_replicat.h
 *		Taking up a replicat that came from a dump, a template or pg_upgrade.
 */
#ifndef DDLGATE_ADMIN_ADD_REPLICAT_H
#define DDLGATE_ADMIN_ADD_REPLICAT_H

#include "remote/source.h"
#include "store/process.h"

/*
 * Give it an origin at its saved position, and a copy of the slot, since the original may live on.
 * A named slot is taken over instead, once the original's claim is released.  Raises an error if
 * that would lose or repeat a change.
 */
extern void replicat_adopt(const ReplicatState *state);

/* A name for its slot on that source, which no other slot has. */
extern char *replicat_new_slot_name(Source *source, const Replicat *replicat);

/* Where a target that already has the source's rows stands. */
typedef struct Midstream
{
	XLogRecPtr lsn;	  /* invalid for a replicat that starts from now, or with a load */
	const char *slot; /* to copy; NULL for any that will do */
} Midstream;

/* The caller has claimed its name.  Its slot_name may be NULL. */
extern void replicat_add(Replicat replicat, const char *params, bool starts, Midstream from);

#endif
