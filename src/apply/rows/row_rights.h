/*
 * row_rights.h
 *		Holding run_as to its own privileges and row security policies.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_RIGHTS_H
#define DDLGATE_APPLY_ROWS_ROW_RIGHTS_H

#include "apply/rows/row_binding.h"

/*
 * Raise an error unless run_as, if there is one, may reach the table and has one privilege on it.
 */
extern void row_require_right(const Applier *applier, Relation relation, List *pairs,
							  AclMode right);

/* The same for a binding's table, where each privilege is checked once. */
extern void row_require_right_once(RowBinding *binding, AclMode right);

/* Make a change by SQL, for a binding that is under policies.  row is in the root's columns. */
extern void row_insert_by_sql(RowBinding *binding, const TupleTableSlot *row);
extern void row_update_by_sql(RowBinding *binding, const RowRoute *holder, TupleTableSlot *stored,
							  const TupleTableSlot *row);
extern void row_delete_by_sql(RowBinding *binding, const RowRoute *holder, TupleTableSlot *stored);

#endif
