/*
 * ddl_detach.h
 *		The first step of DETACH PARTITION CONCURRENTLY.
 */
#ifndef DDLGATE_APPLY_DDL_DDL_DETACH_H
#define DDLGATE_APPLY_DDL_DDL_DETACH_H

#include "nodes/nodes.h"

/* Call as the statement's role.  adds_check: the source kept the bound as a CHECK constraint. */
extern void detach_begin(const Node *tree, bool adds_check, bool loading);

#endif
