/*
 * resolved_names.h
 *		The entries of a ResolvedNames: what the source's catalogs said of each name.
 *
 * An entry is found by the name as it was written, never by its place in the text or the tree.
 * So the same entries serve after narrowing or substitution, and on another server version.
 */
#ifndef DDLGATE_DDL_RESOLVED_NAMES_H
#define DDLGATE_DDL_RESOLVED_NAMES_H

#include "ddl/statement.h"
#include "util/qualified_name.h"

/* Stands for every temporary schema. */
#define TEMP_SCHEMA "pg_temp"
#define CATALOG_SCHEMA "pg_catalog"

/* The values are part of the stream format: add new ones at the end. */
typedef enum NameKind
{
	NAME_NONE,

	/* In a schema, and found through the search_path */
	NAME_RELATION,
	NAME_TYPE,
	NAME_FUNCTION,
	NAME_OPERATOR,
	NAME_COLLATION,
	NAME_CONVERSION,
	NAME_OPCLASS,
	NAME_OPFAMILY,
	NAME_STATISTICS,
	NAME_TS_PARSER,
	NAME_TS_TEMPLATE,
	NAME_TS_DICTIONARY,
	NAME_TS_CONFIG,

	/* Part of a table or domain */
	NAME_INDEX,
	NAME_TRIGGER,
	NAME_CONSTRAINT,
	NAME_POLICY,
	NAME_RULE,
	NAME_COLUMN,

	/* In no schema */
	NAME_SCHEMA,
	NAME_DATABASE,
	NAME_GLOBAL,

	/* Names that have no entry of their own */
	NAME_PATH_SCHEMA, /* in a search_path setting */
	NAME_QUALIFIER,	  /* a column reference, which may begin with a table's name */
	NAME_LITERAL	  /* a string that may hold names */
} NameKind;

#define NAME_KINDS (NAME_LITERAL + 1)
#define KIND_IS_SEARCHED(kind) ((kind) >= NAME_RELATION && (kind) <= NAME_TS_CONFIG)
#define KIND_IS_MEMBER(kind) ((kind) >= NAME_INDEX && (kind) <= NAME_COLUMN)

typedef struct NameKey
{
	NameKind kind;
	const char *schema; /* as written; for a member, its table's */
	const char *name;
	const char *detail; /* what else picks the object: a signature, a member's table; or NULL */
} NameKey;

typedef struct NameEntry
{
	NameKey key;
	const char *schema; /* where it is, or would be if it is missing; NULL for none */
	bool missing;
	bool temporary;			   /* in a lasting schema, but goes with a temporary object */
	const char *objtype;	   /* what a relation, type or routine really is; else NULL */
	const char *extension;	   /* that it is a member of */
	const char *owner;		   /* in the same schema: the table or type that it was made for */
	const char *shape;		   /* see shape.c; only if the server may have chosen the name */
	const char *defined_shape; /* the same by definition, if it has equals */
	List *ancestors;		   /* of QualifiedName: if it, or its owner, is a partition */
	List *overloads;		   /* of NameEntry: namesakes in later schemas that a call could mean */
	List *literal_types; /* of OIDs: the reg* type that a function takes at each position, or 0 */
} NameEntry;

/* A type has at most one array and one multirange type, so their shapes are constants. */
#define SHAPE_ARRAY "array"
#define SHAPE_MULTIRANGE "multirange"

extern const NameEntry *resolved_find(const ResolvedNames *resolved, const NameKey *key);
extern void resolved_add(ResolvedNames *resolved, NameEntry *entry);

#endif
