/*
 * dependencies.h
 *		Which earlier group of transactions a change must wait for.
 */
#ifndef DDLGATE_APPLY_LINES_DEPENDENCIES_H
#define DDLGATE_APPLY_LINES_DEPENDENCIES_H

#include "apply/state/applier.h"

typedef struct Dependencies Dependencies;

/* In the current memory context.  They hold for the applier's rules of the moment. */
extern Dependencies *dependencies_create(Applier *applier);

/* After the stream has described a table anew, or has run DDL. */
extern void dependencies_forget_tables(Dependencies *dependencies);

/*
 * Note a change of that group, and raise *needs to the latest earlier one that must commit first.
 * False if only the replicat's own worker may apply it.  No transaction may be open.
 */
extern bool dependencies_note(Dependencies *dependencies, const RowChange *change, uint64 group,
							  uint64 *needs);

/* The table's description, unless it was returned for that group before. */
extern const WireTable *dependencies_introduce(Dependencies *dependencies, Oid table, uint64 group);

#endif
