/*
 * row_pairing.h
 *		Which of the source's values goes into which of the target's columns.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_PAIRING_H
#define DDLGATE_APPLY_ROWS_ROW_PAIRING_H

#include "apply/heap/row_find.h"
#include "apply/rows/row_table.h"

/* One column of the target's, and what fills it. */
typedef struct ColumnPair
{
	const char *name;
	AttrNumber column;
	int source;			 /* among the wire's columns; -1 for a literal */
	const char *literal; /* or NULL */
} ColumnPair;

/* A list of ColumnPair: what the rules ask for, whatever the target has.  No column is set. */
extern List *row_wanted_pairs(const RowTable *table, const TableRules *rules);

/* Give each pair that lacks one its column, and return the positions of those that have none. */
extern Bitmapset *row_find_columns(List *pairs, TupleDesc columns);

/* Those that the table can take.  May run ddlgate's own SQL, so no role may be in effect. */
extern List *row_pair_columns(const Applier *applier, RowTable *table, const TableRules *rules,
							  Relation relation, List *wanted);

/* unusable holds the target's columns whose values cannot tell rows apart. */
extern RowKey row_choose_key(const RowTable *table, const TableRules *rules, List *pairs,
							 TupleDesc columns, const Bitmapset *unusable);

#endif
