/*
 * row_versions.h
 *		A replicat's use of row versions, which spares what searches and writes it can.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_VERSIONS_H
#define DDLGATE_APPLY_HEAP_ROW_VERSIONS_H

#include "apply/state/applier.h"
#include "store/versions.h"

typedef struct RowVersions RowVersions;

/* In the current memory context.  Waits for the database's other replicats that use them. */
extern RowVersions *row_versions_open(Applier *applier);
extern void row_versions_close(RowVersions *versions);

extern Stamp row_versions_find(RowVersions *versions, VersionKey key);
extern Stamp row_versions_latest(RowVersions *versions, Oid relid);

/* Whether no local transaction can have changed a version since they were opened. */
extern bool row_versions_are_quiet(const RowVersions *versions);

/* Whether others are kept from writing a key until the commit. */
typedef enum KeyHold
{
	KEY_FREE,
	KEY_LOCKED,
	KEY_INSERTED
} KeyHold;

/* For the key that was last searched. */
extern void row_versions_advance(RowVersions *versions, VersionKey key, Stamp stamp, KeyHold hold);

#endif
