/*
 * row_old_shape.h
 *		Rows from an end that has not yet heard of this end's changes to their columns.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_OLD_SHAPE_H
#define DDLGATE_APPLY_ROWS_ROW_OLD_SHAPE_H

#include "nodes/primnodes.h"

#include "apply/rows/row_pairing.h"

/* Mend pairs whose columns are set, and return the RecentColumns if the shapes differ at all. */
extern List *old_shape_pair(const RowTable *table, const TableRules *rules, List *pairs,
							Relation relation);

/* The value that the source's rows will get in a column that it lacks; NULL if it is no new one. */
extern Const *old_shape_value(List *recent, Relation relation, Form_pg_attribute column);

#endif
