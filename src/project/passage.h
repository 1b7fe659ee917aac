/*
 * passage.h
 *		One change through a projection.
 */
#ifndef DDLGATE_PROJECT_PASSAGE_H
#define DDLGATE_PROJECT_PASSAGE_H

#include "project/projection.h"

/*
 * The result is in the current memory context, or points into the change.  With is_new, the target
 * is taken not to have the old row.  Raises an error if an expression fails.
 */
extern Passage passage_project(Projection *projection, const RowChange *change, bool is_new,
							   RowChange *result);

/* The new row that one of a change's rows makes in a history, or NULL.  row lacks no value. */
extern const WireValue *passage_record(Projection *projection, const RowChange *change,
									   const WireValue *row);

#endif
