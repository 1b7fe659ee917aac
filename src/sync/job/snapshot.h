/*
 * snapshot.h
 *		A snapshot of the source, and the position in the stream that it stands for.
 */
#ifndef DDLGATE_SYNC_JOB_SNAPSHOT_H
#define DDLGATE_SYNC_JOB_SNAPSHOT_H

#include "remote/source.h"

typedef struct SourceSnapshot
{
	Source *maker;		 /* the connection that is making its slot, until that is done */
	Source *source;		 /* from then on, an ordinary connection that holds it */
	const char *name;	 /* by which others import it */
	XLogRecPtr position; /* it sees just what committed before this */
	MemoryContext context;
	MemoryContextCallback on_delete;
} SourceSnapshot;

/*
 * Making a slot waits for the source's running transactions, so this only begins.  It lives in a
 * context of its own, under the current one.
 */
extern SourceSnapshot *snapshot_ask(const Source *source);
extern bool snapshot_is_ready(SourceSnapshot *snapshot);

/* The snapshot of a slot that a connection has just made.  That connection is closed. */
extern SourceSnapshot *snapshot_take_over(Source *maker, XLogRecPtr position);

extern void snapshot_release(SourceSnapshot *snapshot);

/* Begin a transaction under it on another connection. */
extern void snapshot_import(Source *source, const char *name);

#endif
