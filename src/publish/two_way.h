/*
 * two_way.h
 *		Tables that both ends write, and their columns that the other end may not know yet.
 */
#ifndef DDLGATE_PUBLISH_TWO_WAY_H
#define DDLGATE_PUBLISH_TWO_WAY_H

#include "nodes/parsenodes.h"

/* Whether an extract sends this end's own changes to a replicat's target, and is no cascade. */
extern bool two_way_table(Oid relid, bool has_conflict_rules);

/* Note the columns that a statement has added or renamed. */
extern void two_way_note_columns(const Node *statement);

typedef struct RecentColumn
{
	const char *name;
	const char *former_name; /* NULL if it was added */
	bool was_computed;		 /* for each row that the table had */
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
