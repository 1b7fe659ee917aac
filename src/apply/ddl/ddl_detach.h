/*
 * ddl_detach.h
 *		The first step of DETACH PARTITION CONCURRENTLY.
 */
#ifndef DDLGATE_APPLY_DDL_DDL_DETACH_H
#define DDLGATE_APPLY_DDL_DDL_DETACH_H

#include "nodes/nodes.h"

/* Call as the statement's role.  adds_check: the source kept the bound as a CHECK constraint. */
extern void detach_begin(const Node *tree, bool adds_check, bool loading);

/*
 * CLUSTER works on a partition whose detach is pending, but the ALTER TABLE by which its choice of
 * index travels does not.  The first tells such a statement.  Call the second as its role.
 */
extern bool detach_forbids_clustering(const Node *tree);
extern void detach_cluster_anyway(const Node *tree);

#endif
