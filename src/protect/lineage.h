/*
 * lineage.h
 *		Which stored columns a query's result is made of.
 */
#ifndef DDLGATE_PROTECT_LINEAGE_H
#define DDLGATE_PROTECT_LINEAGE_H

#include "nodes/parsenodes.h"

typedef struct Origin
{
	Oid table;
	const char *column; /* NULL for its whole row */
} Origin;

typedef struct Lineage
{
	List *origins;	  /* of Origin */
	bool is_computed; /* else each value is one of theirs, unchanged */
} Lineage;

/* Both look through views.  A function's body is not looked into. */
extern List *lineage_tables(Query *query);
extern Lineage lineage_of_column(Query *query, AttrNumber number);

#endif
