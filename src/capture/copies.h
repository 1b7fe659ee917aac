/*
 * copies.h
 *		Giving a new table the protection of those that it is made from.
 */
#ifndef DDLGATE_CAPTURE_COPIES_H
#define DDLGATE_CAPTURE_COPIES_H

#include "nodes/nodes.h"

/* Before the statement runs, since that may write the table's rows. */
extern void copies_protect(const Node *executed);

#endif
