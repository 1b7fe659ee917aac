/*
 * reload.h
 *		Copying chosen tables afresh while the others go on.
 */
#ifndef DDLGATE_SYNC_RELOAD_H
#define DDLGATE_SYNC_RELOAD_H

#include "sync/job/job.h"
#include "wire/stream.h"

typedef struct Reload
{
	LoadJob *job;
	XLogRecPtr position; /* of its snapshot */
	List *requests;		 /* of QueryRow, from ddlgate.reload_request */
	List *names;		 /* of QualifiedName: as requested, and as of the snapshot */
	List *missing;		 /* of QualifiedName: the tables that it creates */
	List *captured;		 /* of LoadTable */

	List *waiting_records; /* for each that awaits its facts, whether it was withheld */
	bool last_record_withheld;
} Reload;

/* NULL if none is requested.  It lives under the current memory context.  Commits. */
extern Reload *reload_begin(Applier *applier);

extern bool reload_is_pending(const Reload *reload, const SourceTable *table);
extern bool reload_creates(const Reload *reload, QualifiedName table);

/* copy_filter.c: sees each message before its position, and may change it.  False drops it. */
extern bool reload_lets_pass(Reload *reload, WireMessage *message);

/* Call it when all before its position is applied, and nothing more.  Commits, and frees it. */
extern void reload_finish(Reload *reload);

#endif
