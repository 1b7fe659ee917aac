/*
 * applier.h
 *		The state of a replicat's worker, in three lifetimes: its own, a connection's and a
 *		local transaction's.
 *
 * Nothing in apply/ keeps state anywhere else, so recovering from an error takes two resets.
 */
#ifndef DDLGATE_APPLY_STATE_APPLIER_H
#define DDLGATE_APPLY_STATE_APPLIER_H

#include "replication/origin.h"
#include "utils/hsearch.h"

#include "project/circumstances.h"
#include "remote/source.h"
#include "shmem/stats.h"
#include "store/journal.h"
#include "store/process.h"
#include "store/saved_position.h"
#include "util/subtransaction.h"
#include "wire/changes.h"
#include "wire/provenance.h"
#include "wire/stream.h"

/* See position.c. */
typedef struct Position
{
	SavedPosition saved;
	bool has_row;	   /* else the origin is all there is */
	XLogRecPtr passed; /* all that the source committed before it is dealt with */
	XLogRecPtr local;  /* the end of the local WAL that holds saved, and the origin */
} Position;

/* Whether some tables lack rows that the source has, so that statements cannot rely on them. */
typedef enum Awaited
{
	AWAITS_NOTHING,
	AWAITS_RELOAD, /* they have old rows */
	AWAITS_LOAD	   /* they are empty */
} Awaited;

/* How the rows of the table that is being copied are written. */
typedef struct Filling
{
	bool is_bare;		 /* its triggers and policies came with it, and are not for these rows */
	bool skips_indexes;	 /* they are rebuilt afterwards */
	bool fills_copies;	 /* its rows also go to the targets of its further MAP lines */
	bool stays_put;		 /* a row that belongs in another partition is an error */
	Oid misplaced_under; /* the parent of that partition, after that error */
} Filling;

/* What lasts for one connection to the source. */
typedef struct ApplyLink
{
	MemoryContext context;
	Replicat *replicat;
	const Source *source;
	Position position;
	Provenance *provenance; /* of the work in hand */
	bool loading;			/* that work is a load or a reload */
	Filling filling;
	Awaited awaits;

	/* The history row of the error in flight, to be written after the rollback; or NULL. */
	HistoryEntry *failure;
	int failed_statement; /* the number that skip_ddl would skip, or 0 */
	bool wants_replay;	  /* the error is to be judged when it comes again */
	bool halts;			  /* it is an event's, which no error rule may pass */

	bool has_told_of_clock;
	int64 discarded_bytes; /* in ddlgate.discards, as far as is known */
	TimestampTz discards_counted_at;
} ApplyLink;

/* The role that a table's code runs as; see row_role.c. */
typedef struct RowRole
{
	Oid in_effect; /* or InvalidOid */
	Oid outer_user;
	int outer_security;
	int nest_level;
	List *paths; /* the search_path of each role so far */
} RowRole;

/* The target's tables while they are open; see row_target.c.  All zero while none is. */
typedef struct OpenTables
{
	MemoryContext context;
	uint64 serial; /* tells this opening from earlier ones */
	HTAB *targets;
	List *bindings;				  /* of RowBinding */
	List *buffered;				  /* of RowTarget: those with inserts in the buffer */
	struct RowVersions *versions; /* or NULL */
	Stamp passed_on;			  /* the last that was written to WAL for a cascade */
	bool code_has_run;			  /* a user's, for the change in hand */
} OpenTables;

/* For the inserts of all tables together; see row_write.c. */
#define INSERT_BUFFER_SIZE ((Size) 256 * 1024)

#define ROW_SHOWN_COLUMNS 4

/* Names a change in errors. */
typedef struct RowLabel
{
	const struct RowTable *table; /* NULL if no change is in hand */
	const char *optype;
	bool table_hides; /* the extract holds back some of its values */
	int nvalues;
	WireValue values[ROW_SHOWN_COLUMNS];
} RowLabel;

/* What lasts for one local transaction, which holds one or more of the source's. */
typedef struct ApplyTransaction
{
	StreamPlace place; /* of the source transaction in hand, and its latest statement */
	TransactionId xid; /* of the same */
	bool careful;	   /* it failed once and is being replayed alone, row by row */
	bool has_changes;
	bool stops;					 /* an event ends the replicat after it */
	Circumstances circumstances; /* of the change in hand */
	int64 unkept;				 /* changes for which ddlgate.discards had no room */
	bool left_out;				 /* so far it has only rows, and the rules took none of them */
	TransactionId marked_xid;	 /* the local transaction whose provenance is in WAL */

	/* rows */
	OpenTables open;
	RowRole role;
	RowLabel label;				 /* the change that an error would be blamed on */
	bool has_trusted_insert;	 /* AUTOCDR has made one with no search */
	Oid deferring_role;			 /* whose deferred triggers may be in the server's queue */
	List *suspects;				 /* rows to check against deferrable constraints */
	int64 counts[COUNTER_COUNT]; /* not yet added to the stats */

	/* statements */
	List *waiting;				/* records that await their facts, innermost last */
	List *spools;				/* the rewritten rows that came for them */
	struct DdlSession *session; /* of the statement that is running, or NULL */
	struct RefillPlan *refill;	/* likewise */
	bool rebuilds_indexes;		/* afterwards, so rows get no entries */
	bool latest_applied;		/* the latest statement took effect */
	bool has_applied_ddl;
	bool has_excluded_ddl;
} ApplyTransaction;

/* A source transaction that is replayed only to put its changes somewhere else. */
typedef struct Diversion
{
	XLogRecPtr commit_lsn;
	ErrorResponse response; /* IGNORE, DISCARD or EXCEPTION */
	bool stops;
	int sqlstate; /* 0 for an event */
	const char *error;
	const char *rule;
} Diversion;

typedef struct Applier
{
	const char *name; /* of the replicat */
	MemoryContext context;
	Oid run_as; /* or InvalidOid */
	RepOriginId origin;

	RuleSet *rules;			 /* replaced only between transactions */
	uint64 rules_generation; /* of the rule store, when last looked at */
	uint64 rules_serial;	 /* goes up when they are replaced */

	/* The source's tables.  NOTARGETDDLNOTIFY keeps their column pairing across connections. */
	HTAB *tables;
	uint64 ddl_serial;	/* goes up when the replicat runs DDL, and when that is rolled back */
	uint64 open_serial; /* goes up when tables are opened */

	/* Of StreamPlace: statements that failed with no subtransaction, and get one when replayed. */
	List *replayed_statements;
	Diversion diversion;
	bool distrusts_inserts; /* one that AUTOCDR made with no search has clashed */
	bool careful_load;		/* a copy has failed, and is repeated row by row */
	int reload_tries;		/* of copying beside the stream, since one last succeeded */

	/* Each is emptied before its next use. */
	MemoryContext change_context;
	MemoryContext statement_context;
	MemoryContext buffer_context;
	MemoryContext transaction_context; /* unlike the server's, it outlives a command's commits */

	ApplyLink link;
	ApplyTransaction txn;
} Applier;

/* This process's, or NULL.  Only for the server's hooks, which can be handed no argument. */
extern Applier *MyApplier;

/* Set up this worker's session for applying, and read the rules.  Needs a transaction. */
extern Applier *applier_create(const Replicat *replicat);

/* The same in a user's session, which it leaves as it is. */
extern Applier *applier_create_aside(const Replicat *replicat);

/* Say in the report how the replicat has started. */
extern void applier_report_start(const Applier *applier);

/* Forget the last connection.  What is kept for the next one goes in the given context. */
extern void applier_reset_link(Applier *applier, MemoryContext context);

/* After the commit or rollback of a local transaction. */
extern void applier_reset_transaction(Applier *applier, bool rolled_back);

/* After the rollback of a subtransaction, which has closed the tables and left the role. */
extern void applier_forget_open_tables(Applier *applier);

/* Whether the rules may have changed.  Cheap. */
extern bool applier_rules_are_stale(const Applier *applier);

/* Read them again if so.  Call it outside a transaction. */
extern void applier_refresh_rules(Applier *applier);

/* path, a list of char *, is where the work to come had been before it reached the source. */
extern bool applier_has_path(const Applier *applier, List *path);
extern void applier_set_path(Applier *applier, List *path);

/* Start a local transaction, if none is open, and mark it in WAL with the provenance. */
extern void applier_begin(Applier *applier);

/* The source transaction whose changes come next. */
extern void applier_turn_to(Applier *applier, const WireTransaction *transaction);

/* Whether a list of StreamPlace has this one. */
extern bool places_hold(List *places, StreamPlace place);

/* Keep a copy of the history row for the error in flight. */
extern void applier_note_failure(Applier *applier, const HistoryEntry *entry, int statement);

/* Have the transaction that committed there replayed and diverted.  The caller ends the attempt. */
extern void applier_divert(Applier *applier, Diversion diversion);

/* Set what now() and statement_timestamp() return. */
extern void applier_set_clock(TimestampTz transaction_time, TimestampTz statement_time);

/* Wait out the delay of an error rule, before the next try. */
extern void applier_pause(int seconds);

#endif
