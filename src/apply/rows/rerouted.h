/*
 * rerouted.h
 *		Partitioned tables whose rows lie in other partitions than on the source.
 *
 * An enum hashes by its OIDs and text sorts by the database's collation, so equal bounds need not
 * hold equal rows.  The first row that shows this marks the parent, in ddlgate.rerouted_table. From
 * then on changes to its partitions are routed from it, and what would treat one of them apart from
 * the others stops the replicat.  No role may be in effect when a mark is made or removed.
 */
#ifndef DDLGATE_APPLY_ROWS_REROUTED_H
#define DDLGATE_APPLY_ROWS_REROUTED_H

#include "nodes/pg_list.h"

/* The highest marked table above a partition, or else the table itself. */
extern Oid rerouted_ancestor(Oid relid);

/* False if the catalog is too old to keep the mark. */
extern bool rerouted_mark(Oid relid);

/* Mark each table that has rows and is partitioned by the hash of an enum. */
extern void rerouted_mark_enum_hashes(void);

/* Raise an error if these tables, a list of OIDs, are only some of a marked table's partitions.
 * If they are all, no row is left to differ, and the mark goes. */
extern void rerouted_check_truncate(List *truncated);

/* Around a statement: note the marked tables' partitions, and raise an error if one has left. */
extern List *rerouted_partitions(void);
extern void rerouted_check_partitions(List *before);

/* The same before a concurrent detach, whose commits could not be taken back afterwards. */
extern void rerouted_check_detach(Oid partition);

#endif
