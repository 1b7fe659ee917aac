/*
 * statement.h
 *		What a statement is: its policy, the objects it acts on, the names in it.
 *
 * The source describes a statement from its catalogs and keeps their answers in a ResolvedNames.
 * The target describes the same text from those answers, so both sides judge the same facts.
 */
#ifndef DDLGATE_DDL_STATEMENT_H
#define DDLGATE_DDL_STATEMENT_H

#include "nodes/parsenodes.h"

#include "util/qualified_name.h"

/* A table or sequence as the source knows it: all that the rules need to place it. */
typedef struct SourceTable
{
	const char *database;
	QualifiedName name;
	List *ancestors;	   /* of QualifiedName: a partition's parents, nearest first */
	const char *extension; /* that it belongs to, if it does and a description says so */
} SourceTable;

typedef enum DdlPolicy
{
	DDL_POLICY_NONE,  /* not DDL, though it may run some: SET, COPY, DO, CALL, EXPLAIN */
	DDL_POLICY_LOCAL, /* never replicated: VACUUM, ALTER SYSTEM, subscriptions */
	DDL_POLICY_ROWS,  /* travels with the rows: TRUNCATE */
	DDL_POLICY_REPLICATE
} DdlPolicy;

/* Why an object stays on the source, whatever the rules say. */
typedef enum DdlLocality
{
	DDL_TRAVELS,
	DDL_LOCAL_TEMPORARY,
	DDL_LOCAL_MISSING, /* IF EXISTS found nothing */
	DDL_LOCAL_NEVER	   /* large objects, other databases, subscriptions, catalogs, ddlgate */
} DdlLocality;

typedef struct DdlObject
{
	const char *optype;		/* "CREATE" */
	bool renames;			/* answers to RENAME too */
	const char *objtype;	/* "MATERIALIZED VIEW" */
	QualifiedName name;		/* its own */
	QualifiedName base;		/* schema NULL: scope OTHER; name NULL: the schema itself, "schema.*" */
	QualifiedName new_base; /* after a rename or SET SCHEMA; else all NULL */
	const char *new_name;	/* its own name after a rename; else NULL */
	List *ancestors;		/* of QualifiedName, if the base is or becomes a partition */
	DdlLocality locality;
	bool cluster_wide; /* a role, tablespace or parameter: shared by a server's databases */
	int position;	   /* among the statement's objects, from 0 */
} DdlObject;

/* What the source's catalogs said of each name in a statement. */
typedef struct ResolvedNames
{
	const char *database;
	List *search_path; /* of char *: the schemas in effect, no "$user", no temporary one */
	const char *user;  /* whom CURRENT_USER stood for; may be NULL */
	List *entries;	   /* of NameEntry: see resolved_names.h */
	struct entries_hash *index;
} ResolvedNames;

typedef struct DdlStatement
{
	const char *text; /* one statement with the comments before it, no semicolon */
	Node *tree;		  /* raw; locations count from the start of text */
	List *objects;	  /* of DdlObject, at least one, in the order written */
	ResolvedNames *names;
	struct Outline *outline; /* every name in it: see outline.h */
} DdlStatement;

/* Raises an error for a kind of statement that has no policy.  Cheap: every utility passes here. */
extern DdlPolicy ddl_policy(const Node *tree);

/* The raw tree of text, which must hold exactly one statement. */
extern Node *ddl_parse(const char *text);

/*
 * Describe from this database's catalogs, as they are before the statement takes effect.  Runs
 * inside object_access_hook, so it takes no lock, checks no privilege, writes nothing and raises
 * no error for a name that does not resolve.  tree is ddl_parse(text), and is not changed.
 */
extern DdlStatement *ddl_describe(const char *text, Node *tree);

/*
 * Describe from the source's answers.  A name that they lack is built in if this server's
 * pg_catalog has it, and is otherwise in the first schema of the source's search_path.
 */
extern DdlStatement *ddl_describe_from(const char *text, ResolvedNames *names);

/*
 * The text with SESSION_USER, ALTER ROLE's CURRENT_USER, SET ... FROM CURRENT, the %TYPE of a
 * temporary table's column and truncated identifiers spelled out; text itself if it has none.
 */
extern const char *ddl_pin_session(const char *text, Node *tree);

/*
 * The OIDs of a partition's parents, nearest first.  Unlike the server's list, it goes on past a
 * pending detach: rows may still be routed there, and the target has yet to hear of it.
 */
extern List *ddl_partition_ancestors(Oid relid);

/* The relation's name and ancestors, from this database's catalogs (historic ones too). */
extern SourceTable *ddl_source_table(Oid relid);

/* Whether a statement's base object is a relation, and not something else of the same name. */
extern bool object_is_of_relation(const DdlObject *object);

/* Whether it has that name, or is a partition of a table that has. */
extern bool relation_is_under(const SourceTable *table, QualifiedName name);

/* Turn a partition into its parent, and return it. */
extern SourceTable *table_step_up(SourceTable *partition);

#endif
