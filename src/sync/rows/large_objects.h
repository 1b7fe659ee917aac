/*
 * large_objects.h
 *		Copying the source's large objects, at the end of an initial load.
 */
#ifndef DDLGATE_SYNC_ROWS_LARGE_OBJECTS_H
#define DDLGATE_SYNC_ROWS_LARGE_OBJECTS_H

#include "sync/job/job.h"

/* Raises an error if the extract offers some and the login may not read them. */
extern void large_objects_check(Source *source, const char *extract);

/* Called outside a transaction.  The load's last one must clear MARK_LARGE_OBJECTS. */
extern void large_objects_copy(LoadJob *job);

/* Whether the rules of both ends take them.  Raises an error if the login may not read them. */
extern bool large_objects_are_taken(const Applier *applier, Source *source);

/* Make a transaction on the source ready for the next call.  It sets the savepoint "unlocked". */
extern void large_objects_prepare(Source *source);

/* Make the target's the same as the source's, which may be none.  page_size is the source's. */
extern void large_object_replace(const Applier *applier, Source *source, Oid id, int64 page_size);

#endif
