/*
 * unpublished.h
 *		Keeping a table's changes out of other output plugins' streams.
 */
#ifndef DDLGATE_UTIL_UNPUBLISHED_H
#define DDLGATE_UTIL_UNPUBLISHED_H

/* It holds for the changes that are made from the next command on, and rolls back. */
extern void relation_set_unpublished(Oid relid, bool unpublished);

#endif
