/*
 * row_diff.h
 *		Finding the rows in which a group's tables differ.
 */
#ifndef DDLGATE_COMPARE_ROW_DIFF_H
#define DDLGATE_COMPARE_ROW_DIFF_H

#include "utils/tuplesort.h"

#include "compare/table_group.h"

/* In the order in which a repair must take them. */
typedef enum MismatchKind
{
	MISMATCH_EXTRA,
	MISMATCH_CHANGED,
	MISMATCH_MISSING,
	MISMATCH_KINDS
} MismatchKind;

/* A row of one of the group's senders or leaves. */
typedef struct RowPlace
{
	int table;
	ItemPointerData row;
} RowPlace;

typedef struct Mismatch
{
	MismatchKind kind;
	RowPlace source; /* unless it is extra */
	RowPlace target; /* unless it is missing */
} Mismatch;

typedef struct RowDiff
{
	int64 counts[MISMATCH_KINDS];
	int64 unjudged; /* rows that differ, as the rules may have made them */
	Tuplesortstate *sorted;
	Mismatch next;
	bool has_next;
} RowDiff;

/*
 * Needs a prepared group and the active snapshot.  Unless it pairs them, a changed row comes as an
 * extra one first.  The result lasts until the (sub)transaction ends, and must be closed before.
 */
extern RowDiff *row_diff(Comparison *comparison, const TableGroup *group, bool pairs);
extern void row_diff_close(RowDiff *diff);

/* The next few that are of one kind and one table, as a list of Mismatch.  NIL at the end. */
extern List *row_diff_next(RowDiff *diff, int most);

/* Call a function for the source's row of each of those, in their order. */
typedef void (*SourceRowFunction)(void *argument, const Mismatch *mismatch, WireTable *description,
								  RowChange *row);
extern void row_diff_fetch(const Comparison *comparison, const TableGroup *group, List *mismatches,
						   SourceRowFunction take, void *argument);

/* Make of a source's row what its MAP does.  False if that drops it.  May leave a role in effect.
 */
extern bool row_diff_project(const Comparison *comparison, const Sender *sender, RowChange *row);

#endif
