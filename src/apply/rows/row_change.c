/*
 * row_change.c
 *		One insert, update or delete, on a bound table.
 *
 * A row is not locked when it is found.  If someone changes it before we do, it is found again.
 * Collisions are handled by looking first, so they need no error and no subtransaction.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_write.h"
#include "apply/rows/conflict.h"
#include "apply/rows/row_change.h"
#include "apply/rows/row_rights.h"

void
row_change_insert(RowBinding *binding, const WireValue *new_row)
{
	TupleTableSlot *row;
	RowRoute *leaf;

	row_require_right_once(binding, ACL_INSERT);
	row = row_read_new(binding, new_row);
	if (row_is_misplaced(binding, row, false))
		return;
	if (binding->under_policies)
	{
		row_insert_by_sql(binding, row);
		return;
	}
	leaf = row_route_for(binding->tree, row);
	(void) row_write(leaf->target, NULL, row_route_convert(leaf, row));
}

/* These return false if the row must be found again. */
static bool
update_in_place(RowRoute *holder, TupleTableSlot *stored, TupleTableSlot *row)
{
	if (!row_write(holder->target, stored, row))
		return false;
	row_finder_moved(holder->finder, &row->tts_tid);
	return true;
}

bool
row_change_delete(RowBinding *binding, RowRoute *holder, TupleTableSlot *stored)
{
	row_require_right_once(binding, ACL_DELETE);
	if (!binding->under_policies)
		return row_write(holder->target, stored, NULL);
	row_delete_by_sql(binding, holder, stored);
	return true;
}

bool
row_change_update(RowBinding *binding, RowRoute *holder, TupleTableSlot *stored,
				  TupleTableSlot *row)
{
	RowRoute *leaf;

	row_require_right_once(binding, ACL_UPDATE);
	if (row_is_misplaced(binding, row, false))
		return true;
	if (binding->under_policies)
	{
		row_update_by_sql(binding, holder, stored, row);
		return true;
	}
	leaf = row_route_for(binding->tree, row);
	if (leaf == holder)
		return update_in_place(holder, stored, row_route_convert(holder, row));
	if (!row_write(holder->target, stored, NULL))
		return false;

	/* A trigger may have kept the row where it was. */
	if (!table_tuple_satisfies_snapshot(holder->target->relation, stored, SnapshotSelf))
		(void) row_write(leaf->target, NULL, row_route_convert(leaf, row));
	return true;
}

TupleTableSlot *
row_change_find(RowBinding *binding, TupleTableSlot *wanted, bool expected, RowRoute **holder)
{
	TupleTableSlot *stored;

	row_require_right_once(binding, ACL_SELECT);
	stored = row_route_find(binding->tree->root, wanted, false, holder);
	if (stored == NULL && !row_is_misplaced(binding, wanted, true) && expected)
		stored = row_route_find(binding->tree->root, wanted, true, holder);
	return stored;
}

/* Update the row whose key is wanted's, or delete it if new_row is NULL.  False if it has none. */
static bool
change_row(RowBinding *binding, TupleTableSlot *wanted, const WireValue *new_row, bool expected)
{
	for (;;)
	{
		RowRoute *holder;
		TupleTableSlot *stored = row_change_find(binding, wanted, expected, &holder);
		List *crossed = NIL;
		bool done;

		if (stored == NULL)
			return binding->misplaced;
		if (binding->is_two_way && row_was_written_later(binding, stored))
			crossed = conflict_describe(binding, holder, stored, new_row);
		done = new_row != NULL ? row_change_update(binding, holder, stored,
												   row_read_over(binding, new_row, holder, stored))
							   : row_change_delete(binding, holder, stored);
		ExecClearTuple(stored);
		if (done && crossed != NIL)
			conflict_record(binding, new_row ? CONFLICT_UPDATE_EXISTS : CONFLICT_DELETE_EXISTS,
							"OVERWRITE", crossed);
		if (done)
			return true;
		CHECK_FOR_INTERRUPTS();
	}
}

void
row_change_insert_now(RowBinding *binding, const WireValue *new_row)
{
	MemoryContext caller = CurrentMemoryContext;
	RowRoute *leaf = row_route_for(binding->tree, row_read_key(binding, new_row, NULL));
	const char *index = row_finder_index_name(row_route_finder(leaf));

	PG_TRY();
	{
		row_change_insert(binding, new_row);
		row_flush_all(binding->applier);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		if (error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION && index != NULL &&
			error->constraint_name != NULL && strcmp(error->constraint_name, index) == 0)
			error->sqlerrcode = ERRCODE_T_R_SERIALIZATION_FAILURE;
		ReThrowError(error);
	}
	PG_END_TRY();
}

bool
row_change_overwrite(RowBinding *binding, const WireValue *new_row)
{
	return change_row(binding, row_read_key(binding, new_row, NULL), new_row, true);
}

static void
insert_or_update(RowBinding *binding, const WireValue *new_row)
{
	if (!row_tree_has_key(binding->tree) ||
		!change_row(binding, row_read_key(binding, new_row, NULL), new_row, false))
		row_change_insert(binding, new_row);
}

bool
row_change_apply(RowBinding *binding, const RowChange *change, bool is_loose)
{
	bool handles_collisions = binding->rules->handle_collisions || is_loose;
	const WireValue *unchanged_key = binding->tree->key.whole_row ? NULL : change->new_row;

	if (change->action == ROW_INSERT)
	{
		if (handles_collisions || binding->rules->overrides_duplicates)
			insert_or_update(binding, change->new_row);
		else
			row_change_insert(binding, change->new_row);
		return true;
	}
	if (change_row(binding, row_read_key(binding, change->old_row, unchanged_key), change->new_row,
				   !is_loose))
		return true;
	handles_collisions |= binding->rules->inserts_missing && change->action == ROW_UPDATE;
	if (handles_collisions && change->action == ROW_UPDATE)
		insert_or_update(binding, wire_whole_new_row(change));
	return handles_collisions;
}
