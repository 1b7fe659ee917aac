/*
 * both_ways.h
 *		Tables that both ends write, and their columns that the other end may not know yet.
 */
#ifndef DDLGATE_PUBLISH_BOTH_WAYS_H
#define DDLGATE_PUBLISH_BOTH_WAYS_H

#include "nodes/parsenodes.h"

/* Whether an extract sends this end's own changes to a replicat's target, and is no cascade. */
extern bool two_way_table(Oid relid, bool has_conflict_rules);

/* Note the columns that a statement has changed. */
extern void two_way_note_columns(const Node *statement);

/* Stored in ddlgate.recent_column. */
typedef enum ColumnChange
{
	COLUMN_ADDED = 'a',
	COLUMN_COMPUTED = 'c',	/* added, with a value for each row */
	COLUMN_CONVERTED = 'u', /* with USING */
	COLUMN_DROPPED = 'd',
	COLUMN_RENAMED = 'r'
} ColumnChange;

typedef struct RecentColumn
{
	const char *name;
	ColumnChange change;
	const char
		*detail; /* its former name, or an array of the value that earlier rows got, if any */
} RecentColumn;

extern List *two_way_recent_columns(Oid relid);

/* A two-way table whose conflict rules are amiss. */
typedef struct TwoWayProblem
{
	const char *table;
	const char *hint;
} TwoWayProblem;

extern List *two_way_problems(void);

#endif
