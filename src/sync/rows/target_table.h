/*
 * target_table.h
 *		What is done to a target table before and after its rows are copied.
 *
 * Each needs a transaction in which no table is open for rows.
 */
#ifndef DDLGATE_SYNC_ROWS_TARGET_TABLE_H
#define DDLGATE_SYNC_ROWS_TARGET_TABLE_H

#include "apply/state/applier.h"

/* Whether some slot may be reading this database's changes. */
extern bool target_has_readers(void);

/* Have nobody use or maintain its indexes, until they are rebuilt. */
extern void target_suspend_indexes(Oid relid);

/* settings, a list of Setting, are those that the indexes' functions run under. */
extern void target_rebuild_indexes(Oid relid, List *settings);

/* A failure is only a warning. */
extern void target_analyze(Oid relid);

/* Empty the tables of which jobs have committed only some parts. */
extern void target_discard_parts(Applier *applier);

#endif
