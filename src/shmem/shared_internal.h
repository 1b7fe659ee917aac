/*
 * shared_internal.h
 *		The layout of ddlgate's shared memory and its lock, for the files of this folder alone.
 */
#ifndef DDLGATE_SHMEM_SHARED_INTERNAL_H
#define DDLGATE_SHMEM_SHARED_INTERNAL_H

#include "port/atomics.h"
#include "storage/condition_variable.h"
#include "storage/lwlock.h"

#include "shmem/process_entry.h"

#define IDENTITY_BYTES 12

typedef struct Shared
{
	char server_identity[IDENTITY_BYTES * 2 + 1];
	pg_atomic_uint64 last_journal_id;
	pg_atomic_uint64 latest_stamp;
	pg_atomic_uint64 stampings[2]; /* ended, and begun */
	ConditionVariable changed;

	LWLock *lock; /* guards all that follows */
	uint64 change_count;
	Latch *launcher;
	int maintenance_pid;
	bool maintenance_succeeded;
	int used; /* no entry from here on was ever in use */
	SharedProcess processes[FLEXIBLE_ARRAY_MEMBER];
} Shared;

/* NULL unless the library was preloaded. */
extern Shared *shared;

/* Just past the last entry that may be in use. */
static inline SharedProcess *
shared_end(void)
{
	return shared->processes + shared->used;
}

/*
 * These need the lock; all but shared_find need it exclusively.  NULL if there is no such entry,
 * or no room for one.
 */
extern SharedProcess *shared_find(Oid database, const char *name);
extern SharedProcess *shared_enter(Oid database, const char *name);
extern void shared_set_text(char field[SHARED_TEXT_SIZE], const char *text);

#endif
