/*
 * standbys.h
 *		Keeping acknowledgements back until the target's standbys have what they stand for.
 */
#ifndef DDLGATE_WORKER_STANDBYS_H
#define DDLGATE_WORKER_STANDBYS_H

#include "access/xlogdefs.h"

#define HELD_POSITIONS 64

/* Positions of the source that wait, oldest first, each with the local WAL that holds it. */
typedef struct HeldPositions
{
	int count;
	struct
	{
		XLogRecPtr source;
		XLogRecPtr local;
	} entries[HELD_POSITIONS];
	XLogRecPtr released;
	bool has_warned;
} HeldPositions;

extern void standbys_init(void);

/* Add a position.  Returns the latest that the source may forget, or InvalidXLogRecPtr. */
extern XLogRecPtr standbys_release(HeldPositions *held, XLogRecPtr source, XLogRecPtr local);

#endif
