/*
 * sync.h
 *		The initial load, reload_table and sequence polling, as the worker calls them.
 *
 * Each is called outside a transaction, and commits its own work.
 */
#ifndef DDLGATE_SYNC_SYNC_H
#define DDLGATE_SYNC_SYNC_H

#include "apply/state/applier.h"
#include "remote/source.h"
#include "wire/record.h"

/* Raise an error that names the cure, if such a load could not be made.  Needs a transaction. */
extern void load_check(Source *source, const char *extract, InitialLoad load);

/* Make the slot anew, load, and set the origin to the slot's start.  A fault may repeat it. */
extern void load_initial(Applier *applier, Source *source);

/* Read the captured sequences' values, into the current memory context.  NIL if none moved. */
extern List *sequences_read(Applier *applier, Source *source);

/* Whether that reading left out a sequence that an open transaction has altered or dropped. */
extern bool sequences_were_locked(void);

/* Have the next reading leave out nothing, as the target's sequences may have changed. */
extern void sequences_forget(void);

/* Advance the target's to those, once the stream has passed the point where they were read. */
extern void sequences_advance(Applier *applier, List *values);

/*
 * reload_table.  If one is requested, reload_begin takes a snapshot of the source and returns its
 * position, else InvalidXLogRecPtr.  The worker applies what committed before that position,
 * dropping changes to tables for which reload_is_pending() and statements for which
 * reload_covers_record(), and then calls reload_finish.  reload_reset follows a fault.
 */
extern XLogRecPtr reload_begin(Applier *applier);
extern bool reload_is_pending(const SourceTable *table);
extern bool reload_covers_record(Applier *applier, const DdlRecord *record);
extern void reload_finish(Applier *applier);
extern void reload_reset(void);

#endif
