/*
 * conflict.h
 *		Seeing that a change has met another end's, and recording it.
 */
#ifndef DDLGATE_APPLY_ROWS_CONFLICT_H
#define DDLGATE_APPLY_ROWS_CONFLICT_H

#include "apply/rows/row_binding.h"

/* A stored row in a new slot with the root's columns; it points into stored. */
extern TupleTableSlot *conflict_local_row(const RowBinding *binding, const RowRoute *holder,
										  TupleTableSlot *stored);

/* The columns that the source sends and in which two rows differ. */
extern Bitmapset *conflict_differences(const RowBinding *binding, const TupleTableSlot *a,
									   const TupleTableSlot *b);

/* Whether commit times show that the source cannot have seen this row when it made its change. */
extern bool row_was_written_later(const RowBinding *binding, TupleTableSlot *stored);

/* The two rows as JSON, taken before the change is made.  Either may be NULL. */
extern List *conflict_describe(RowBinding *binding, const RowRoute *holder, TupleTableSlot *stored,
							   const WireValue *remote);
extern void conflict_record(RowBinding *binding, ConflictKind type, const char *resolution,
							List *rows);

/* A conflict that the rules do not resolve.  why ends the sentence. */
extern void conflict_refuse(const RowBinding *binding, ConflictKind type, const char *why,
							const char *hint) __attribute__((noreturn));

#endif
