/*
 * handover.h
 *		Switchovers that have begun, and the fences that they make.
 */
#ifndef DDLGATE_STORE_HANDOVER_H
#define DDLGATE_STORE_HANDOVER_H

#include "store/process.h"

typedef struct Handover
{
	const char *token; /* is in the source's fence once the switchover has taken effect */
	bool reverses;
	bool made_extract;
	List *earlier_slots; /* the names of those that read the extract of the way back */
} Handover;

/* "x_back" for "x", and "x" for that. */
extern char *handover_other_name(const char *name);

/* A replicat as it is on the way back.  An extract cannot share its name with one in its own
 * database. */
extern Replicat handover_reversed(const Replicat *replicat);

/* NULL if the replicat has none. */
extern Handover *handover_read(const char *replicat);

/* With reverses, it fences the extract of this database too, unless that is fenced. */
extern void handover_insert(const Replicat *replicat, const Handover *handover);

/* Take that back. */
extern void handover_delete(const char *replicat, const Handover *handover);

/* This database is the source now, in place of the one with that identity. */
extern void handover_open(const Replicat *replicat, const char *former);

/* The names of the fenced extracts.  It needs no privilege, and sees the latest commits. */
extern List *fences_read(void);

/* False if it was not fenced. */
extern bool fence_delete(const char *extract);

#endif
