/*
 * watch.h
 *		Watching over what a load or a reload does on the source.
 */
#ifndef DDLGATE_SYNC_JOB_WATCH_H
#define DDLGATE_SYNC_JOB_WATCH_H

#include "datatype/timestamp.h"

#include "remote/source.h"
#include "util/wait_hook.h"

typedef struct Watch
{
	Source *source; /* an ordinary connection, in no transaction */
	TimestampTz looked_at;
	int held_up; /* a process of the source that was then waiting for us, or 0 */
	TimestampTz held_up_since;
	char *waiting; /* what we were waiting for there, or NULL */
	MemoryContext context;
} Watch;

/* The application_name by which this replicat's copying connections are known on the source. */
extern char *watch_label(const char *replicat);

/* Give a connection that name. */
extern void watch_cover(Source *source);

/* It lives in the current memory context. */
extern Watch *watch_create(Source *source);

/*
 * Update watch->waiting, unless that has just been done.  If one of those connections keeps another
 * process waiting, end it and raise a passing error.
 */
extern void watch_look(Watch *watch);

/* A hook that does so, and shows the result in the replicat's status. */
extern WaitHook watch_hook(Watch *watch);

/* End those connections.  The source does not notice that one is gone while it waits for a lock. */
extern void watch_dismiss(Watch *watch);

#endif
