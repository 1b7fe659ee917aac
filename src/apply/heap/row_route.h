/*
 * row_route.h
 *		From a target table, which may be partitioned, to the table that holds a row.
 */
#ifndef DDLGATE_APPLY_HEAP_ROW_ROUTE_H
#define DDLGATE_APPLY_HEAP_ROW_ROUTE_H

#include "apply/heap/row_find.h"

/* A table in the tree below one source table's target, its root. */
typedef struct RowRoute
{
	RowTarget *target;
	struct RowTree *tree;
	RowFinder *finder;

	/* NULL if it has the root's columns in the root's order */
	TupleConversionMap *from_root;
	TupleConversionMap *to_root;
	TupleTableSlot *own_slot;

	/* of a partitioned table */
	PartitionDesc partitions;
	struct RowRoute **children; /* opened as they are needed */
	List *key_expressions;		/* of ExprState */
	bool key_decides;			/* the key of a row says which child holds it */
	int last_child;
} RowRoute;

typedef struct RowTree
{
	Applier *applier;
	RowPurpose purpose;
	bool rerouted;		   /* its rows may be in other partitions than on the source */
	RowKey key;			   /* in the root's columns; set before the first search */
	CommandId spent_since; /* for row_finder_create */
	RowRoute *root;
	List *routes;
} RowTree;

/* For a table that is already locked.  Lasts until the targets are closed. */
extern RowTree *row_tree_open(Applier *applier, Oid relid, RowPurpose purpose);
extern void row_tree_close(RowTree *tree);

/* Where a row, in the root's columns, belongs.  Raises an error if no partition takes it. */
extern RowRoute *row_route_for(RowTree *tree, TupleTableSlot *row);

/*
 * Whether the root is a partition whose bounds leave a row out.  With only_key, the row holds just
 * the key, and that must settle it.
 */
extern bool row_tree_excludes(RowTree *tree, TupleTableSlot *row, bool only_key);

/* As row_find, at or below a route, which may be NULL.  *holder is where the row is. */
extern TupleTableSlot *row_route_find(RowRoute *route, TupleTableSlot *wanted, bool thorough,
									  RowRoute **holder);

/* Of a route that holds rows. */
extern RowFinder *row_route_finder(RowRoute *leaf);

/* Whether a new row can be known for one that is already there. */
extern bool row_tree_has_key(RowTree *tree);

/* A row of the root's in the route's own columns; valid until the next call. */
extern TupleTableSlot *row_route_convert(RowRoute *route, TupleTableSlot *row);

#endif
