/*
 * conflict_resolve.c
 *		COMPARECOLS and RESOLVECONFLICT.
 *
 * A change conflicts if the row that the source had differs from the one here.  Each group of
 * columns is judged apart, and one that does not conflict takes just the values that the change
 * modified.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "apply/rows/conflict.h"
#include "apply/rows/conflict_resolve.h"
#include "apply/rows/row_change.h"
#include "util/text.h"
#include "util/value_text.h"

static const char *const resolution_names[] = {RESOLUTION_NAMES};

/* A change beside the row that it has found.  The sets hold column numbers. */
typedef struct Meeting
{
	RowBinding *binding;
	ConflictKind type;
	TupleTableSlot *old; /* NULL for an insert */
	TupleTableSlot *new; /* NULL for a delete */
	TupleTableSlot *local;
	Bitmapset *paired;
	Bitmapset *modified;
	Bitmapset *compared;
	Bitmapset *differing;
	Bitmapset *taken; /* from new */
	Bitmapset *added; /* local + new - old */
	StringInfo resolutions;
	bool discards;
} Meeting;

static List *
groups_for(const RowBinding *binding, ConflictKind type)
{
	List *groups = binding->rules->conflicts->groups[type];

	if (groups == NIL)
		conflict_refuse(binding, type, "no RESOLVECONFLICT names it",
						"Add one to the MAP, or mend the row.");
	return groups;
}

static AttrNumber
column_number(const RowBinding *binding, const char *name)
{
	foreach_ptr (const ColumnPair, pair, binding->pairs)
		if (strcmp(pair->name, name) == 0)
			return pair->column;
	ereport(
		ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
		errmsg("a conflict rule names column \"%s\", which table %s does not get from the source",
			   name, row_relation_name(binding->tree->root->target->relation)),
		errhint("Change the MAP."));
}

static Bitmapset *
column_set(const RowBinding *binding, List *names)
{
	Bitmapset *columns = NULL;

	foreach_ptr (const char, name, names)
		columns = bms_add_member(columns, column_number(binding, name));
	return columns;
}

static Bitmapset *
group_columns(const Meeting *meeting, const ColumnGroup *group)
{
	Bitmapset *rest = bms_difference(meeting->paired, meeting->binding->tree->key.columns);

	if (group->columns != NIL)
		return column_set(meeting->binding, group->columns);
	foreach_ptr (const ColumnGroup, other,
				 meeting->binding->rules->conflicts->groups[meeting->type])
		rest = bms_del_members(rest, column_set(meeting->binding, other->columns));
	return rest;
}

/* A counter is always compared, or an increment could be lost. */
static Bitmapset *
compared_columns(const Meeting *meeting)
{
	const ConflictRules *rules = meeting->binding->rules->conflicts;
	const ComparedColumns *choice = meeting->new != NULL ? &rules->on_update : &rules->on_delete;
	Bitmapset *compared = column_set(meeting->binding, choice->columns);

	if (choice->kind == COMPARED_ALL || choice->kind == COMPARED_EXCLUDING)
		compared = bms_difference(meeting->paired, compared);
	else if (choice->kind == COMPARED_MODIFIED)
		compared = bms_copy(meeting->modified);
	foreach_ptr (const ColumnGroup, group, rules->groups[meeting->type])
		if (group->resolution == RESOLVE_DELTA)
			compared = bms_add_members(compared, group_columns(meeting, group));
	return compared;
}

static void
compare(Meeting *meeting, const RowChange *change)
{
	RowBinding *binding = meeting->binding;
	Bitmapset *unsent = change->old_row == NULL ? bms_copy(meeting->paired) : NULL;
	Bitmapset *ignored = NULL;

	meeting->new =
		change->new_row ? row_read_image(binding, wire_whole_new_row(change), &ignored) : NULL;
	if (change->action == ROW_INSERT)
	{
		meeting->modified = meeting->compared = meeting->differing = meeting->paired;
		return;
	}
	meeting->old =
		row_read_image(binding, change->old_row ? change->old_row : change->new_row, &unsent);
	if (meeting->new != NULL)
		meeting->modified =
			bms_union(bms_union(conflict_differences(binding, meeting->old, meeting->new), unsent),
					  binding->optional);
	meeting->compared = bms_del_members(compared_columns(meeting), binding->tree->key.columns);
	if (bms_overlap(bms_difference(meeting->compared, binding->optional), unsent))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the source did not log the old values that table %s is compared by",
				   binding->table->name),
			errhint(
				"Give its TABLE line GETBEFORECOLS (ON UPDATE ALL, ON DELETE ALL).  For changes that were logged before, use COMPARECOLS (ON UPDATE KEY, ON DELETE KEY)."));
	meeting->differing = bms_intersect(conflict_differences(binding, meeting->old, meeting->local),
									   meeting->compared);
}

static Form_pg_attribute
attribute(const Meeting *meeting, int column)
{
	return TupleDescAttr(meeting->local->tts_tupleDescriptor, column - 1);
}

static char *
value_as_text(const Meeting *meeting, const TupleTableSlot *row, int column)
{
	Oid output;
	bool varlena;

	getTypeOutputInfo(attribute(meeting, column)->atttypid, &output, &varlena);
	return row->tts_isnull[column - 1]
			   ? ""
			   : psprintf("=%s", OidOutputFunctionCall(output, row->tts_values[column - 1]));
}

/* Both ends have the same two rows before them, so both choose the same. */
static bool
wins_tie(const Meeting *meeting, const Bitmapset *columns)
{
	int first = bms_next_member(
		bms_intersect(conflict_differences(meeting->binding, meeting->new, meeting->local),
					  columns),
		-1);
	int nest_level = value_text_pin();
	bool wins = first > 0 && strcmp(value_as_text(meeting, meeting->new, first),
									value_as_text(meeting, meeting->local, first)) > 0;

	AtEOXact_GUC(false, nest_level);
	return wins;
}

/* A null loses to any value. */
static bool
wins_by_value(const Meeting *meeting, const ColumnGroup *group, const Bitmapset *columns)
{
	int i = column_number(meeting->binding, group->decider) - 1;
	Form_pg_attribute decider = attribute(meeting, i + 1);
	TypeCacheEntry *type = lookup_type_cache(decider->atttypid, TYPECACHE_CMP_PROC_FINFO);
	int order = 0;

	if (!OidIsValid(type->cmp_proc))
		conflict_refuse(meeting->binding, meeting->type,
						psprintf("column \"%s\" has no order", group->decider),
						"Name another in the MAP.");
	if (meeting->new->tts_isnull[i] != meeting->local->tts_isnull[i])
		return meeting->local->tts_isnull[i];
	if (!meeting->new->tts_isnull[i])
		order = DatumGetInt32(FunctionCall2Coll(&type->cmp_proc_finfo, decider->attcollation,
												meeting->new->tts_values[i],
												meeting->local->tts_values[i]));
	if (order != 0)
		return (order > 0) ==
			   (group->resolution == RESOLVE_MAX || group->resolution == RESOLVE_MAX_OR_EQUAL);
	return meeting->binding->is_two_way ? wins_tie(meeting, columns)
										: group->resolution >= RESOLVE_MIN_OR_EQUAL;
}

static void
resolve_group(Meeting *meeting, const ColumnGroup *group)
{
	Bitmapset *columns = group_columns(meeting, group);
	Bitmapset *watched =
		group->decider
			? bms_add_member(bms_copy(columns), column_number(meeting->binding, group->decider))
			: columns;
	bool wins = group->resolution == RESOLVE_OVERWRITE;

	if (bms_overlap(watched, meeting->compared) && !bms_overlap(watched, meeting->differing))
		return;
	if (group->decider != NULL)
		wins = wins_by_value(meeting, group, columns);
	meeting->taken =
		wins ? bms_add_members(meeting->taken, columns) : bms_del_members(meeting->taken, columns);
	if (group->resolution == RESOLVE_DELTA)
		meeting->added = bms_add_members(meeting->added, columns);
	meeting->discards |= group->resolution == RESOLVE_DISCARD;
	appendStringInfo(meeting->resolutions, "%s%s%s", meeting->resolutions->len ? ", " : "",
					 resolution_names[group->resolution],
					 group->decider == NULL ? ""
					 : wins					? " (remote)"
											: " (local)");
}

static void
resolve(Meeting *meeting)
{
	Bitmapset *unresolved = bms_difference(meeting->differing, meeting->binding->tree->key.columns);

	foreach_ptr (const ColumnGroup, group, groups_for(meeting->binding, meeting->type))
	{
		resolve_group(meeting, group);
		unresolved = bms_del_members(unresolved, group_columns(meeting, group));
	}
	if (!bms_is_empty(unresolved))
		conflict_refuse(
			meeting->binding, meeting->type,
			psprintf("no resolution covers column \"%s\"",
					 NameStr(attribute(meeting, bms_next_member(unresolved, -1))->attname)),
			"Add a DEFAULT one to the MAP.");
}

static Datum
compute(const Meeting *meeting, int column, Datum left, const char *symbol, Datum right)
{
	Oid type = getBaseType(attribute(meeting, column)->atttypid);
	Oid found = OpernameGetOprid(
		list_make2(makeString(pstrdup("pg_catalog")), makeString(pstrdup(symbol))), type, type);

	if (!OidIsValid(found) || get_op_rettype(found) != type || type == JSONBOID)
		conflict_refuse(
			meeting->binding, meeting->type,
			psprintf("column \"%s\" is no number", NameStr(attribute(meeting, column)->attname)),
			"Give USEDELTA a list of COLS.");
	return OidFunctionCall2(get_opcode(found), left, right);
}

static TupleTableSlot *
merged_row(const Meeting *meeting, const RowChange *change, const RowRoute *holder,
		   TupleTableSlot *stored)
{
	RowBinding *binding = meeting->binding;
	TupleTableSlot *row;

	binding->kept = bms_difference(meeting->paired, meeting->taken);
	row = row_read_over(binding, wire_whole_new_row(change), holder, stored);
	binding->kept = NULL;
	for (int column = -1; (column = bms_next_member(meeting->added, column)) >= 0;)
	{
		int i = column - 1;

		if (!bms_is_member(column, meeting->modified))
			continue;
		if (meeting->old->tts_isnull[i] || meeting->new->tts_isnull[i] || row->tts_isnull[i])
			conflict_refuse(binding, meeting->type,
							psprintf("column \"%s\" is null, so USEDELTA has nothing to add",
									 NameStr(attribute(meeting, column)->attname)),
							"Make it NOT NULL, and mend the row.");
		row->tts_values[i] = compute(meeting, column, row->tts_values[i], "+",
									 compute(meeting, column, meeting->new->tts_values[i], "-",
											 meeting->old->tts_values[i]));
	}
	return row;
}

static bool
resolve_missing(RowBinding *binding, const RowChange *change)
{
	ConflictKind type = change->new_row ? CONFLICT_UPDATE_MISSING : CONFLICT_DELETE_MISSING;
	Resolution resolution = ((const ColumnGroup *) linitial(groups_for(binding, type)))->resolution;
	const WireValue *row = change->new_row ? wire_whole_new_row(change) : change->old_row;
	RowRoute *holder;
	TupleTableSlot *successor = NULL;

	/* The update may have changed the key to one that is here. */
	if (resolution == RESOLVE_OVERWRITE &&
		(successor = row_change_find(binding, row_read_key(binding, row, NULL), false, &holder)) !=
			NULL)
	{
		ExecClearTuple(successor);
		conflict_refuse(binding, type, "a row has its new key", "Mend the rows, or use AUTOCDR.");
	}
	if (resolution == RESOLVE_OVERWRITE && !binding->misplaced)
		row_change_insert_now(binding, row);
	if (!binding->misplaced)
		conflict_record(binding, type, resolution_names[resolution],
						conflict_describe(binding, NULL, NULL, row));
	return resolution != RESOLVE_DISCARD;
}

/* False if the row must be found again. */
static bool
meet(Meeting *meeting, const RowChange *change, RowRoute *holder, TupleTableSlot *stored)
{
	RowBinding *binding = meeting->binding;
	List *rows = NIL;
	bool done = true;

	foreach_ptr (const ColumnPair, pair, binding->pairs)
		meeting->paired = bms_add_member(meeting->paired, pair->column);
	meeting->local = conflict_local_row(binding, holder, stored);
	compare(meeting, change);
	meeting->taken = bms_copy(meeting->modified);
	if (!bms_is_empty(meeting->differing))
	{
		resolve(meeting);
		rows = conflict_describe(binding, holder, stored,
								 change->new_row ? wire_whole_new_row(change) : change->old_row);
	}
	if (change->new_row == NULL && (rows == NIL || !bms_is_empty(meeting->taken)))
		done = row_change_delete(binding, holder, stored);
	else if (change->new_row != NULL && !meeting->discards &&
			 (rows == NIL || meeting->added != NULL ||
			  bms_overlap(meeting->taken,
						  conflict_differences(binding, meeting->new, meeting->local))))
		done =
			row_change_update(binding, holder, stored, merged_row(meeting, change, holder, stored));
	if (done && rows != NIL && !binding->misplaced)
		conflict_record(binding, meeting->type, meeting->resolutions->data, rows);
	return done;
}

bool
resolve_apply(RowBinding *binding, const RowChange *change)
{
	static const ConflictKind types[] = {[ROW_INSERT] = CONFLICT_INSERT_EXISTS,
										 [ROW_UPDATE] = CONFLICT_UPDATE_EXISTS,
										 [ROW_DELETE] = CONFLICT_DELETE_EXISTS};

	if (binding->tree->key.whole_row && change->action == ROW_INSERT)
		return row_change_apply(binding, change, false);
	if (binding->tree->key.whole_row)
		conflict_refuse(binding, types[change->action], "the table has no key",
						"Give it a primary key, or the MAP KEYCOLS.");
	for (;;)
	{
		Meeting meeting = {binding, types[change->action], .resolutions = makeStringInfo()};
		RowRoute *holder;
		TupleTableSlot *stored =
			row_change_find(binding, row_read_key(binding, change->old_row, change->new_row),
							change->action != ROW_INSERT, &holder);
		bool done;

		if (binding->misplaced)
			return true;
		if (stored == NULL && change->action != ROW_INSERT)
			return resolve_missing(binding, change);
		if (stored == NULL)
		{
			row_change_insert_now(binding, change->new_row);
			return true;
		}
		done = meet(&meeting, change, holder, stored);
		ExecClearTuple(stored);
		if (done)
			return !meeting.discards;
		CHECK_FOR_INTERRUPTS();
	}
}
