/*
 * neighbours.h
 *		What pg_repack and pg_cron do that belongs to one server.
 */
#ifndef DDLGATE_PUBLISH_NEIGHBOURS_H
#define DDLGATE_PUBLISH_NEIGHBOURS_H

#include "nodes/nodes.h"

/* Whether it is a step of pg_repack's, which leaves a table as it found it. */
extern bool neighbour_owns_statement(const Node *tree);

/* Whether it is a work table of pg_repack's, or holds pg_cron's jobs. */
extern bool neighbour_owns_table(Oid relid);

#endif
