/*
 * applier.h
 *		What every part of apply knows of the replicat and of the transaction in hand.
 */
#ifndef DDLGATE_APPLY_STATE_APPLIER_H
#define DDLGATE_APPLY_STATE_APPLIER_H

#include "crypto/key.h"
#include "store/journal.h"
#include "store/process.h"
#include "wire/provenance.h"

typedef struct Applier
{
	Replicat *replicat;
	MemoryContext context;
	MemoryContext rules_context;
	uint64 rules_generation;
	RuleSet *rules; /* replaced only between transactions, followed by rows_forget_rules() */
	Oid run_as;		/* or InvalidOid */

	/* of the source */
	const char *source_identity;
	int encoding;
	int server_version;
	bool same_server;
	uint8 transport_key[KEY_TRANSPORT_LENGTH];

	/* of the transaction in hand */
	StreamPlace place; /* statement counts the records seen so far */
	TransactionId xid;
	Provenance *provenance;
	bool has_changes; /* the local transaction has already applied something */
	bool careful;	  /* it failed once and is being replayed alone, row by row */
	bool loading;	  /* this is the initial load */
} Applier;

/* Set up this worker's connection for applying, and read the rules.  Needs a transaction. */
extern Applier *applier_create(Replicat *replicat);

/*
 * After a rollback.  That returns to the role and settings of the last commit, which may have been
 * one inside a CONCURRENTLY command.
 */
extern void applier_reset_session(void);

/* Whether the rules may have changed.  Cheap. */
extern bool applier_rules_are_stale(const Applier *applier);

/* Read them again if so.  Call it outside a transaction. */
extern void applier_refresh_rules(Applier *applier);

/* Write to the report what a replicat that starts has to say.  Needs a transaction. */
extern void applier_report_start(const Applier *applier);

/* path, a list of char *, is where the work to come had been before it reached the source. */
extern bool applier_has_path(const Applier *applier, List *path);
extern void applier_set_path(Applier *applier, List *path);

/* Start a local transaction, if none is open, marked in WAL with applier->provenance. */
extern void applier_begin(Applier *applier);

/*
 * Keep a copy of the history row for the error in flight, to be written after the rollback.
 * statement is the number that skip_ddl would skip, or 0.
 */
extern void applier_note_failure(Applier *applier, const HistoryEntry *entry, int statement);

/* What was noted, or NULL; and forgetting it. */
extern const HistoryEntry *applier_failure(int *statement);
extern void applier_clear_failure(void);

/* Wait out the delay of an error rule, before the next try. */
extern void applier_pause(int seconds);

/* A lost connection, deadlock, cancel, shutdown or the like, which no error rule may swallow. */
extern bool error_is_passing(int sqlstate);

#endif
