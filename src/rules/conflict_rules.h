/*
 * conflict_rules.h
 *		COMPARECOLS and RESOLVECONFLICT, compiled.
 */
#ifndef DDLGATE_RULES_CONFLICT_RULES_H
#define DDLGATE_RULES_CONFLICT_RULES_H

#include "nodes/pg_list.h"

typedef enum ConflictKind
{
	CONFLICT_INSERT_EXISTS,
	CONFLICT_UPDATE_EXISTS,
	CONFLICT_UPDATE_MISSING,
	CONFLICT_DELETE_EXISTS,
	CONFLICT_DELETE_MISSING,
	CONFLICT_TYPES
} ConflictKind;

#define CONFLICT_TYPE_NAMES                                                                        \
	"INSERTROWEXISTS", "UPDATEROWEXISTS", "UPDATEROWMISSING", "DELETEROWEXISTS", "DELETEROWMISSING"

typedef enum Resolution
{
	RESOLVE_IGNORE,
	RESOLVE_DISCARD,
	RESOLVE_OVERWRITE,
	RESOLVE_MIN,
	RESOLVE_MAX,
	RESOLVE_MIN_OR_EQUAL,
	RESOLVE_MAX_OR_EQUAL,
	RESOLVE_DELTA
} Resolution;

#define RESOLUTION_NAMES                                                                           \
	"IGNORE", "DISCARD", "OVERWRITE", "USEMIN", "USEMAX", "USEMINEQ", "USEMAXEQ", "USEDELTA"

/* Columns that are resolved together.  All names are the target's. */
typedef struct ColumnGroup
{
	Resolution resolution;
	const char *decider; /* the column of USEMIN and the like */
	List *columns;		 /* of char *; NIL for those of no other group */
} ColumnGroup;

typedef enum Compared
{
	COMPARED_ALL,
	COMPARED_KEY,
	COMPARED_MODIFIED,
	COMPARED_INCLUDING,
	COMPARED_EXCLUDING
} Compared;

typedef struct ComparedColumns
{
	Compared kind;
	List *columns; /* of char * */
} ComparedColumns;

typedef struct ConflictRules
{
	ComparedColumns on_update;
	ComparedColumns on_delete;
	List *groups[CONFLICT_TYPES]; /* of ColumnGroup */
} ConflictRules;

#endif
