/*
 * drift.h
 *		On the source: whether DDL has overtaken the snapshot of a load.
 *
 * If it has, these raise a serialization failure, and the replicat starts over.
 */
#ifndef DDLGATE_SERVE_DRIFT_H
#define DDLGATE_SERVE_DRIFT_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* For all that pg_dump and the list of tables depend on. */
extern void drift_check_definitions(void);

/* For one table's rows.  It is returned open, and stays locked. */
extern Relation drift_open_table(Oid relid);

/* Copies of a catalog's rows that the snapshot sees, and that are no longer current. */
extern List *drift_stale_rows(Oid catalog);

/* Raise that failure. */
extern void drift_report(const char *what);

#endif
