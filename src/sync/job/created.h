/*
 * created.h
 *		What a load has made so far: to tell it from what was there, and to take it back.
 */
#ifndef DDLGATE_SYNC_JOB_CREATED_H
#define DDLGATE_SYNC_JOB_CREATED_H

#include "apply/state/applier.h"

/* Install the object hook. */
extern void created_init(void);

/* Note each object that this process creates for as long as that context lasts. */
extern void created_start(MemoryContext context);

extern bool created_by_load(Oid classid, Oid objid);

/* The load runs a statement, which takes a lock or two. */
extern void created_note_statement(void);

/* Whether the transaction holds its fair share of the server's locks. */
extern bool created_fills_lock_table(void);

/* Before a commit of some of the definitions; and in the transaction of the last. */
extern void created_save(const char *process);
extern void created_keep(const char *process);

/* Take back what an interrupted load committed.  Called outside a transaction. */
extern void created_undo(Applier *applier);

#endif
