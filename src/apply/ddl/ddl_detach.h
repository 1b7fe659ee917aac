/*
 * ddl_detach.h
 *		The first step of DETACH PARTITION CONCURRENTLY.
 */
#ifndef DDLGATE_APPLY_DDL_DDL_DETACH_H
#define DDLGATE_APPLY_DDL_DDL_DETACH_H

#include "nodes/pg_list.h"

/* Call as the statement's role.  adds_check: the source kept the bound as a CHECK constraint. */
extern void detach_begin(const Node *tree, bool adds_check, bool loading);

/*
 * A partition whose detach is pending can be clustered, and an extract can change its replica
 * identity.  Both travel as an ALTER TABLE, which the server refuses on such a partition.  The
 * first function tells such a statement.  Call the second as its role.
 */
extern bool detach_forbids(const Node *tree);
extern void detach_alter_anyway(const Node *tree);

/*
 * For a statement that reached such partitions on the source.  The first function makes them
 * ordinary ones and returns their OIDs, and the second makes them pending again.
 */
extern List *detach_suspend(void);
extern void detach_resume(List *partitions);

#endif
