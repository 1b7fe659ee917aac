/*
 * row_binding.h
 *		A source table joined to its open target: its changes as rows of the target's.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_BINDING_H
#define DDLGATE_APPLY_ROWS_ROW_BINDING_H

#include "utils/acl.h"

#include "apply/heap/row_route.h"
#include "apply/rows/row_value.h"
#include "project/passage.h"

typedef struct RowBinding
{
	Applier *applier;
	RowTable *table;
	const TableRules *rules;
	RowTree *tree;			/* NULL if the target is missing and that is ignored */
	List *pairs;			/* of ColumnPair */
	Projection *projection; /* may be NULL */
	int nreaders;
	ValueReader *readers;
	List *settings;		  /* of Setting: those to pin while the readers read */
	ExprState **defaults; /* by column, for those that are not paired; NULL if there are none */
	Bitmapset *optional;  /* paired columns that have a default too, for a value that is MISSING */
	bool runs_code;		  /* a user's, in a default or a domain */
	Bitmapset *kept;	  /* columns that an update leaves as they are, though they are paired */

	Bitmapset *unknown; /* columns that were added here, of which the source does not know yet */
	bool is_two_way;

	int64 counts[COUNTER_COUNT]; /* of the changes that it has made */
	bool misplaced;		 /* the change in hand was not made: it belongs in another partition */
	AclMode rights;		 /* of run_as, as far as they have been checked */
	bool under_policies; /* row security applies to run_as */

	/* in the root's columns */
	TupleTableSlot *wanted;
	TupleTableSlot *row;
} RowBinding;

/* A prepared table's binding.  It lasts until row_bindings_close(). */
extern RowBinding *row_bind(Applier *applier, RowTable *table, bool refill);

/* Put a change through its projection, if it has one. */
extern Passage row_project(RowBinding *binding, const RowChange *change, RowChange *result);

/* The same for one of its rows that a history is to get.  A value that was not logged is null. */
extern const WireValue *row_project_record(RowBinding *binding, const RowChange *change,
										   const WireValue *row);

/* Write what waits and close everything, leaving no role in effect and no snapshot active. */
extern void row_bindings_close(Applier *applier);

/* Whether a row belongs in a sibling of the partition that is bound; also sets misplaced. */
extern bool row_is_misplaced(RowBinding *binding, TupleTableSlot *row, bool only_key);

/*
 * These fill a slot of the binding's and return it.  The key comes from old_row, or where that
 * lacks it from new_row; either may be NULL.  stored is a row of holder's.
 */
extern TupleTableSlot *row_read_key(RowBinding *binding, const WireValue *old_row,
									const WireValue *new_row);
extern TupleTableSlot *row_read_new(RowBinding *binding, const WireValue *new_row);
extern TupleTableSlot *row_read_over(RowBinding *binding, const WireValue *new_row,
									 const RowRoute *holder, TupleTableSlot *stored);

/* A new slot with whatever a row has, unchecked.  unsent gets the columns that it lacks. */
extern TupleTableSlot *row_read_image(RowBinding *binding, const WireValue *row,
									  Bitmapset **unsent);

/* Give a row's unknown columns the values that they will get on the source. */
extern void row_reset_unknown(const RowBinding *binding, TupleTableSlot *row);

/* Point a slot in the root's columns at the values of a row that is stored in holder. */
extern void row_copy_as_root(const RowRoute *holder, TupleTableSlot *stored, TupleTableSlot *slot);

#endif
