/*
 * rules.h
 *		A process's rules, compiled, and the questions that they answer.
 */
#ifndef DDLGATE_RULES_RULES_H
#define DDLGATE_RULES_RULES_H

#include "ddl/statement.h"
#include "rules/conflict_rules.h"
#include "rules/event_actions.h"
#include "rules/term.h"

typedef enum ProcessKind
{
	PROCESS_EXTRACT,
	PROCESS_REPLICAT
} ProcessKind;

typedef enum CommentRemoval
{
	COMMENTS_KEEP,
	COMMENTS_REMOVE_BEFORE,
	COMMENTS_REMOVE_AFTER
} CommentRemoval;

typedef struct SchemaMap
{
	const char *source;
	const char *target;
} SchemaMap;

typedef struct Cipher
{
	int bits;			  /* 128, 192 or 256; 0 for none */
	const char *key_name; /* NULL for DEFAULT */
} Cipher;

#define MOST_PARALLELISM 64

typedef struct RuleOptions
{
	bool report;
	CommentRemoval remove_comments;

	/* extract */
	bool captures_ddl;
	bool ddl_applops;
	bool ddl_replicates;
	List *excluded_tags; /* of char *: upper-case hex, or "+" for any tag */
	bool capture_global_temp;
	bool replicate_password;
	Cipher password_cipher;
	List *excluded_users; /* of char * */
	bool has_autocdr;	  /* some line has */
	bool passes_stamps;	  /* and takes a replicat's work too */
	bool prunes;
	bool protects; /* some line sends less than whole rows, other values, or tokens */

	/* replicat */
	bool notag;
	const char *tag; /* upper-case hex; "00" unless SETTAG is given */
	bool update_metadata;
	bool ignore_mapping;
	bool map_derived;
	bool map_schemas;
	List *session_schemas; /* of SchemaMap; the last for a source counts */
	bool use_owner_for_session;
	bool target_ddl_notify;
	bool ignore_missing_objects;
	bool tolerates_ddl_errors; /* some DDLERROR ignores, discards or retries */
	bool tolerates_row_errors; /* likewise some REPERROR */
	bool allows_duplicate_maps;
	bool fires_triggers;
	int deferral; /* seconds */
	int group_operations;
	int parallelism;			  /* 0 if it is not given */
	const char *default_password; /* as written: cipher text if default_password_cipher is set */
	Cipher default_password_cipher;
	const char *default_password_alias;
	const char *default_password_domain;
	int verifier_level; /* 10, 11, or 0 for any */
} RuleOptions;

typedef struct RuleSet
{
	const char *process;
	ProcessKind kind;
	RuleOptions options;
	List *definitions; /* of char *: the canonical text of each rule */
	struct CompiledRules *compiled;
	MemoryContext context; /* holds all of this and nothing else, so deleting it frees the rules */
} RuleSet;

typedef struct ColumnMap
{
	const char *target;
	const Term *term;
	const char *source;	 /* if that is a column; else NULL */
	const char *literal; /* if it is a string or a number; else NULL */
} ColumnMap;

/* A WHERE or FILTER. */
typedef struct RowFilter
{
	const Term *term;
	bool is_where;
	bool skips_inserts; /* those pass untested */
	bool skips_updates;
	bool skips_deletes;
	int raises;			/* RAISEERROR's SQLSTATE, or 0 */
	const char *raised; /* as REPERROR spells it */
} RowFilter;

/* What the TABLE or MAP line that covers a table says of its rows. */
typedef struct TableRules
{
	QualifiedName target; /* on an extract, the table's own name */
	bool inserts;
	bool updates;
	bool deletes;
	bool truncates; /* false under an EXCLUDE OPTYPE TRUNCATE too */
	bool applops;
	bool replicates;
	bool handle_collisions;
	List *colsexcept; /* of char * */
	List *keycols;	  /* of char * */
	List *colmap;	  /* of ColumnMap */
	bool only_mapped; /* COLMAP has no USEDEFAULTS */
	bool has_cols;
	List *cols;	   /* of char * */
	List *filters; /* of RowFilter: a row must pass all */
	List *tokens;  /* of ColumnMap */
	bool befores;  /* GETUPDATEBEFORES */
	bool autocdr;
	EventActions actions;
	EventActions truncate_actions; /* those of DDL clauses */

	/* replicat */
	bool inserts_all;
	bool inserts_updates;
	bool inserts_deletes;
	bool updates_deletes;
	bool inserts_missing;
	bool overrides_duplicates;
	bool exceptions_only;
	ConflictRules *conflicts; /* or NULL */
	List *errors;			  /* of ErrorLine: its own REPERROR */
	bool has_only_history;	  /* only lines that keep a history cover it, so these take no change */
	bool is_of_ancestor;	  /* a further line that names a table above it */
	bool shares_target;		  /* a further line that sends many tables to one */
} TableRules;

/* NULL if no line covers the name, or an exclusion does.  Serves any object in a schema. */
extern TableRules *rules_for_table(const RuleSet *rules, const SourceTable *table);

/* Of TableRules: the MAP lines that get its changes besides that one. */
extern List *rules_further(const RuleSet *rules, const SourceTable *table);

/* The line behind rules_for_table(); NULL for the same names. */
extern const struct NameLine *rules_line_for(const RuleSet *rules, const SourceTable *table);

/* Whether a SEQUENCE line of an extract covers it. */
extern bool rules_cover_sequence(const RuleSet *rules, const SourceTable *sequence);

/* Whether TABLEEXCLUDE, MAPEXCLUDE or SCHEMAEXCLUDE names it. */
extern bool rules_exclude(const RuleSet *rules, const SourceTable *table);

/* Where a "schema.*" line sends the schema itself; NULL if none covers it. */
extern const char *rules_map_schema(const RuleSet *rules, const char *database, const char *schema);

typedef enum ErrorResponse
{
	RESPONSE_ABEND,
	RESPONSE_IGNORE,
	RESPONSE_DISCARD,
	RESPONSE_EXCEPTION,
	RESPONSE_TRANSDISCARD,
	RESPONSE_TRANSEXCEPTION
} ErrorResponse;

typedef struct ErrorRule
{
	ErrorResponse response;
	int max_retries;
	int retry_delay;  /* seconds */
	const char *text; /* NULL for the built-in default */
} ErrorRule;

/* The REPERROR for a SQLSTATE.  A missing row is ERRCODE_NO_DATA_FOUND.  line may be NULL. */
extern ErrorRule rules_for_row_error(const RuleSet *rules, const TableRules *line, int sqlstate);

/* DEFAULT2, for an EXCEPTION that no line takes. */
extern ErrorRule rules_for_lost_exception(const RuleSet *rules, const TableRules *line);

#endif
