/*
 * shared.h
 *		ddlgate's shared memory: an entry for each process of each database.
 */
#ifndef DDLGATE_SHMEM_SHARED_H
#define DDLGATE_SHMEM_SHARED_H

#include "nodes/pg_list.h"

#include "shmem/process_entry.h"

extern void shared_init(void);

extern bool shared_is_preloaded(void);

/* Raises an error, saying what to set, unless the library was preloaded. */
extern void shared_require(void);
extern char *shared_preload_hint(void);

/* This running server among all others, its physical clones included. */
extern char *server_identity(void);

/* The first of count new ids for the history and the report, which no other process is given. */
extern uint64 shared_reserve_ids(int count);

/* Note a stamp's time, and return the latest that this server has noted.  It is a barrier. */
extern TimestampTz shared_raise_clock(TimestampTz time);

/* Add to the number of transactions that have begun to write stamps, or have ended since. */
extern uint64 shared_count_stampings(bool begun, int more);

/* A copy of the entry of a process of this database; all zero if it has none. */
extern SharedProcess shared_copy(const char *name);

/* Copies of all the entries of a database. */
extern List *shared_copies(Oid database);

/* Give a process of this database an entry, if it has none and there is room. */
extern void shared_add(const char *name);

/* Whether another process can have an entry. */
extern bool shared_has_room(void);

/* Name NULL is every process of the database. */
extern void shared_forget(Oid database, const char *name);

/* Tell the launcher, and whoever is in shared_wait, that a worker or a replicat has changed. */
extern void shared_announce(void);

/* Read the count, look at what you await, then wait for the count to move.  -1 ms is for ever. */
extern uint64 shared_change_count(void);
extern void shared_wait(uint64 count, long timeout_ms);

/* Writes twice as many hex digits as bytes, and a terminator. */
extern void random_hex(char *out, size_t bytes);

#endif
