/*
 * process.h
 *		Extracts and replicats at rest.
 *
 * ddlgate.process (name name, kind "char": 'e' or 'r') is a user catalog table with a row for each.
 * What a replicat is lives in a table that pg_dump saves; how it stands, in one that it does not.
 */
#ifndef DDLGATE_STORE_PROCESS_H
#define DDLGATE_STORE_PROCESS_H

#include "access/xlogdefs.h"
#include "storage/lockdefs.h"

#include "rules/rules.h"

typedef enum InitialLoad
{
	LOAD_NONE,
	LOAD_SCHEMA,
	LOAD_DATA,
	LOAD_ALL
} InitialLoad;

/* A place in the stream: a source transaction, by its commit record, and a statement in it. */
typedef struct StreamPlace
{
	XLogRecPtr commit_lsn;
	int statement; /* from 1; 0 for none in particular */
} StreamPlace;

/* What stands among a replicat's skips once a suspension at that place has been approved. */
static inline StreamPlace
place_approval(StreamPlace place)
{
	return (StreamPlace){place.commit_lsn, -1 - place.statement};
}

/* An abend whose error starts so is a suspension. */
#define SUSPENSION "suspended before "

static inline bool
is_suspension(const char *error)
{
	return error != NULL && strncmp(error, SUSPENSION, strlen(SUSPENSION)) == 0;
}

#define MOST_LOAD_JOBS 64

typedef struct Replicat
{
	const char *name;
	const char *conninfo; /* in clear: never show it */
	const char *source_database;
	const char *extract;
	const char *slot_name;
	const char *origin_name;
	const char *run_as;		  /* or NULL */
	const char *source_key;	  /* key_fingerprint() of the source when it was added */
	InitialLoad pending_load; /* LOAD_NONE once it is done */
	bool has_position;		  /* false until a load has committed its definitions */
	bool resyncs;			  /* and until a resync has made its slot */
	int load_jobs;			  /* 0 for the default */
	List *skips;			  /* of StreamPlace; statement 0 skips the transaction */
} Replicat;

/* Raises an error if there is none. */
extern ProcessKind process_kind(const char *name);

/* NULL if there is none. */
extern Replicat *replicat_read(const char *name);

extern void replicat_set_loaded(const char *name);
extern void replicat_set_abended(const char *name, const char *error, StreamPlace place);

/* This database among all others, for a Provenance. */
extern char *database_identity(void);

/* Give this database another identity than the one that it was cloned from. */
extern void database_identity_renew(void);

/* How a replicat stands: all that can be known of it without its secrets. */
typedef struct ReplicatState
{
	const char *name;
	const char *slot_name;
	const char *source_database;
	const char *source; /* the connection string, masked */
	bool started;
	bool loading;
	bool copied;		   /* from a dump, a template or pg_upgrade: it has no origin here */
	const char *error;	   /* why it abended; else NULL */
	StreamPlace failed;	   /* where */
	XLogRecPtr stopped_at; /* its position, if it is not running and that is known */
} ReplicatState;

/* NULL if there is none. */
extern ReplicatState *replicat_state(const char *name);
extern List *replicat_states(void);

/* Of this database, until the transaction ends: ShareLock to read, ExclusiveLock to change. */
extern void process_lock(const char *name, LOCKMODE mode);

/* Give a replicat of this database its entry in shared memory.  False if there is no room. */
extern bool replicat_enrol(const ReplicatState *state);

extern bool process_exists(const char *name);
extern void process_insert(const char *name, ProcessKind kind);

/* Record the server key's fingerprint, if there are processes, for standbys to compare. */
extern void process_note_key(void);

/* With its rules, history and report. */
extern void process_delete(const char *name);

/* After process_insert.  origin_name and skips are not read. */
extern void replicat_insert(const Replicat *replicat);

extern void replicat_set_conninfo(const char *name, const char *conninfo);
extern void replicat_set_run_as(const char *name, const char *role);
extern void replicat_set_slot(const char *name, const char *slot_name);

/* Have it start over, with this slot and source, and keep the target as it is. */
extern void replicat_set_resync(const Replicat *replicat);

/* Starting clears an abend. */
extern void replicat_set_started(const char *name, bool started);

/* Once nothing more can be applied, save the position where a dump will carry it. */
extern void replicat_save_position(const char *name);

extern void replicat_add_skip(const char *name, StreamPlace place);

/* The argument of add_replicat. */
extern InitialLoad initial_load_from_name(const char *name);

#endif
