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

#endif
