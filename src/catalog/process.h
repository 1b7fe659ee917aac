/*
 * process.h
 *		Extracts and replicats at rest.
 *
 * ddlgate.process (name name, kind "char": 'e' or 'r') is a user catalog table with a row for each.
 * What a replicat is lives in a table that pg_dump saves; how it stands, in one that it does not.
 */
#ifndef DDLGATE_CATALOG_PROCESS_H
#define DDLGATE_CATALOG_PROCESS_H

#include "access/xlogdefs.h"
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

typedef struct Replicat
{
	const char *name;
	const char *conninfo; /* in clear: never show it */
	const char *extract;
	const char *slot_name;
	const char *origin_name;
	const char *run_as;		  /* or NULL */
	const char *source_key;	  /* key_fingerprint() of the source when it was added */
	InitialLoad pending_load; /* LOAD_NONE once it is done */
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

/* This running server among all others, its physical clones included. */
extern char *server_identity(void);

#endif
