/*
 * row_binding.c
 *		A source table joined to its open target: its changes as rows of the target's.
 *
 * Rows are built in the columns of the table that the rules name, as that table's role.  A column
 * that is not paired gets its default in a new row and keeps its value in an old one.
 */
#include "postgres.h"

#include "access/commit_ts.h"
#include "access/table.h"
#include "access/tupconvert.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "apply/heap/row_role.h"
#include "apply/heap/row_versions.h"
#include "apply/heap/row_write.h"
#include "apply/rows/rerouted.h"
#include "apply/rows/row_binding.h"
#include "apply/rows/row_old_shape.h"
#include "apply/rows/row_projection.h"
#include "publish/both_ways.h"
#include "shmem/table_stats.h"
#include "store/rule_store.h"
#include "store/versions.h"
#include "util/compat.h"
#include "util/value_text.h"

static RowTarget *
root_of(const RowBinding *binding)
{
	return binding->tree->root->target;
}

static void
prepare_default(RowBinding *binding, Form_pg_attribute column, List *recent)
{
	RowTarget *root = root_of(binding);
	Node *expression = (Node *) old_shape_value(recent, root->relation, column);

	if (expression != NULL)
		binding->unknown = bms_add_member(binding->unknown, column->attnum);
	else if ((expression = build_column_default(root->relation, column->attnum)) == NULL)
		return;
	if (binding->defaults == NULL)
		binding->defaults = palloc0(root->columns->natts * sizeof(ExprState *));
	binding->defaults[column->attnum - 1] = ExecPrepareExpr((Expr *) expression, root->estate);
	binding->runs_code |= row_expression_runs_code(expression);
}

static void
check_domains(const RowBinding *binding, List *unchecked)
{
	if (unchecked != NIL)
		type_check_domains(unchecked, GetPerTupleExprContext(root_of(binding)->estate));
}

static void
prepare_columns(const Applier *applier, RowBinding *binding, List *recent)
{
	TupleDesc columns = root_of(binding)->columns;
	DomainPolicy policy = {binding->table->wire.checks,
						   binding->tree->purpose.refill || applier->link.loading};
	bool *paired = palloc0(columns->natts * sizeof(bool));
	List *literals = NIL;
	List *types = NIL;

	binding->readers = palloc(list_length(binding->pairs) * sizeof(ValueReader));
	foreach_ptr (const ColumnPair, pair, binding->pairs)
	{
		ValueReader *reader = &binding->readers[binding->nreaders++];

		row_reader_init(reader, applier, binding->table, pair, columns, &policy, &literals);
		types = list_concat_unique_oid(types, reader->text_types);
		paired[reader->pair.column - 1] = true;
		if (pair->literal == NULL && binding->table->wire.columns[pair->source].varies)
			binding->optional = bms_add_member(binding->optional, pair->column);
	}
	binding->runs_code = policy.runs_code;
	binding->settings = value_text_differing(types);
	check_domains(binding, literals);

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(columns, i);

		if ((!paired[i] || bms_is_member(attribute->attnum, binding->optional)) &&
			!attribute->attisdropped && !attribute->attgenerated)
			prepare_default(binding, attribute, paired[i] ? NIL : recent);
	}
}

/* The key, and which columns vary, are known only once the expressions are compiled. */
static void
bind_projection(Applier *applier, RowBinding *binding)
{
	RowTable *table = binding->table;

	binding->projection = row_projection_create(applier, linitial(table->rules), &table->sent,
												root_of(binding)->relation);
	for (int i = 0; binding->projection != NULL && i < table->wire.ncolumns; i++)
	{
		table->wire.columns[i].key = binding->projection->table.columns[i].key;
		table->wire.columns[i].varies = binding->projection->table.columns[i].varies;
	}
}

/* Old rows come whole and may differ from the target's, so they are found by its primary key. */
static void
prepare_for_conflicts(RowBinding *binding)
{
	RowKey *key = &binding->tree->key;
	Bitmapset *primary = versions_key_columns(root_of(binding)->relation);
	Bitmapset *unpaired = bms_copy(primary);

	foreach_ptr (const ColumnPair, pair, binding->pairs)
		unpaired = bms_del_member(unpaired, pair->column);
	if (primary != NULL && bms_is_empty(unpaired) && (binding->rules->autocdr || key->whole_row))
		*key = (RowKey){.columns = primary};
	else if (binding->rules->autocdr)
		key->whole_row = true;
	key->waits = true;
}

static void
open_binding(Applier *applier, RowBinding *binding, Oid named, bool refill)
{
	Oid relid = binding->table->wire.source->ancestors != NIL ? rerouted_ancestor(named) : named;
	Relation relation;
	TupleDesc columns;
	List *wanted = row_wanted_pairs(binding->table, binding->rules);
	List *recent = NIL;

	if (relid != named)
		LockRelationOid(relid, RowExclusiveLock);
	relation = row_open_relation(relid);

	if (rule_store_extracts() != NIL && !applier->link.loading && !binding->table->is_further &&
		!refill)
	{
		(void) row_find_columns(wanted, RelationGetDescr(relation));
		recent = old_shape_pair(binding->table, binding->rules, wanted, relation);
	}
	binding->pairs = row_pair_columns(applier, binding->table, binding->rules, relation, wanted);
	table_close(relation, NoLock);

	binding->tree =
		row_tree_open(applier, relid, (RowPurpose){binding->table->wire.checks, refill});
	binding->tree->rerouted = relid != named;
	columns = root_of(binding)->columns;
	bind_projection(applier, binding);
	binding->tree->key =
		row_choose_key(binding->table, binding->rules, binding->pairs, columns, NULL);
	binding->wanted = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
	binding->row = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
	prepare_columns(applier, binding, recent);
	if (binding->rules->autocdr || binding->rules->conflicts != NULL)
		prepare_for_conflicts(binding);
	binding->is_two_way = (binding->rules->conflicts != NULL || track_commit_timestamp) &&
						  two_way_table(relid, binding->rules->conflicts != NULL);

	/* An owner's policies are not meant for the source's rows, which may be anyone's. */
	binding->under_policies = OidIsValid(applier->run_as) && !refill &&
							  (!applier->link.filling.is_bare || binding->table->is_further) &&
							  check_enable_rls(relid, applier->run_as, true) == RLS_ENABLED;
}

RowBinding *
row_bind(Applier *applier, RowTable *table, bool refill)
{
	MemoryContext caller;
	RowBinding *binding;
	Oid relid;

	if (row_table_is_bound(applier, table))
		return table->binding;
	row_role_leave(applier);
	caller = MemoryContextSwitchTo(row_targets_memory(applier));
	binding = palloc0(sizeof(RowBinding));
	binding->applier = applier;
	binding->table = table;
	relid = row_table_require_target(applier, table, RowExclusiveLock, &binding->rules);
	if (OidIsValid(relid))
		open_binding(applier, binding, relid, refill);

	applier->txn.open.bindings = lappend(applier->txn.open.bindings, binding);
	table->binding = binding;
	table->bound_in = applier->txn.open.serial;
	MemoryContextSwitchTo(caller);
	return binding;
}

static Projection *
enter_projection(RowBinding *binding)
{
	if (binding->projection->varies)
	{
		row_settle(binding->applier);
		binding->projection->circumstances = binding->applier->txn.circumstances;
		binding->projection->circumstances.process = binding->applier->name;
	}
	row_role_enter(binding->applier, root_of(binding)->role);
	return binding->projection;
}

Passage
row_project(RowBinding *binding, const RowChange *change, RowChange *result)
{
	if (binding->projection != NULL)
		return passage_project(enter_projection(binding), change, false, result);
	*result = *change;
	return PASSAGE_EXACT;
}

const WireValue *
row_project_record(RowBinding *binding, const RowChange *change, const WireValue *row)
{
	WireValue *whole = palloc(change->ncolumns * sizeof(WireValue));

	for (int i = 0; i < change->ncolumns; i++)
		whole[i] = row[i].kind == WIRE_VALUE_UNSENT ? (WireValue){WIRE_VALUE_NULL} : row[i];
	return binding->projection ? passage_record(enter_projection(binding), change, whole) : whole;
}

void
row_bindings_close(Applier *applier)
{
	row_flush_all(applier);
	if (applier->txn.open.versions != NULL)
		row_versions_close(applier->txn.open.versions);
	foreach_ptr (RowBinding, binding, applier->txn.open.bindings)
	{
		if (binding->tree == NULL)
			continue;
		if (!binding->tree->purpose.refill)
			table_stats_add(applier->name, RelationGetRelid(root_of(binding)->relation),
							binding->counts);
		row_tree_close(binding->tree);
	}
	row_targets_close(applier);
}

bool
row_is_misplaced(RowBinding *binding, TupleTableSlot *row, bool only_key)
{
	binding->misplaced = binding->table->wire.source->ancestors != NIL &&
						 !binding->tree->purpose.refill &&
						 row_tree_excludes(binding->tree, row, only_key);
	return binding->misplaced;
}

/* Returns what unpin_settings() needs.  No user's code may run between the two. */
static int
pin_settings(const RowBinding *binding)
{
	return binding->settings != NIL ? value_text_pin_some(binding->settings) : 0;
}

static void
unpin_settings(int nest_level)
{
	if (nest_level != 0)
		AtEOXact_GUC(false, nest_level);
}

/* Empty a slot for filling through its arrays, as the root's role. */
static void
begin_row(const RowBinding *binding, TupleTableSlot *slot)
{
	row_role_enter(binding->applier, root_of(binding)->role);
	ExecClearTuple(slot);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts * sizeof(bool));
}

static void
refuse_unusable_key(const RowBinding *binding)
{
	const RowKey *key = &binding->tree->key;

	if (key->lacks != NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("table %s does not get key column \"%s\" from the source",
							   row_relation_name(root_of(binding)->relation), key->lacks),
						errhint("Add that column, or name another key with KEYCOLS.")));
}

static void
refuse_unsent_key(const RowBinding *binding, const ValueReader *reader)
{
	ereport(ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("the source did not log the old value of column \"%s\" of table %s",
					binding->table->wire.columns[reader->pair.source].name, binding->table->name),
			 errdetail("It is needed to find the row."),
			 errhint("Name columns that the source logs in the replicat's KEYCOLS.  For later "
					 "changes, give the extract the same KEYCOLS, or the table REPLICA IDENTITY "
					 "FULL.")));
}

TupleTableSlot *
row_read_key(RowBinding *binding, const WireValue *old_row, const WireValue *new_row)
{
	const RowKey *key = &binding->tree->key;
	TupleTableSlot *slot = binding->wanted;
	List *unchecked = NIL; /* an old value need not meet its domain's constraints */
	int nest_level;

	refuse_unusable_key(binding);
	begin_row(binding, slot);
	nest_level = pin_settings(binding);
	for (int i = 0; i < binding->nreaders; i++)
	{
		ValueReader *reader = &binding->readers[i];
		const Bitmapset *wanted =
			reader->pair.literal != NULL && key->literals != NULL ? key->literals : key->columns;

		if (bms_is_member(reader->pair.column, wanted) &&
			!row_read_value(reader, old_row, slot, &unchecked) &&
			!row_read_value(reader, new_row, slot, &unchecked))
			refuse_unsent_key(binding, reader);
	}
	unpin_settings(nest_level);
	return ExecStoreVirtualTuple(slot);
}

static void
fill_defaults(const RowBinding *binding, TupleTableSlot *slot, const Bitmapset *given)
{
	ExprContext *context = GetPerTupleExprContext(root_of(binding)->estate);

	/* The values are made in the caller's memory, which outlasts the executor's. */
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		if (binding->defaults[i] != NULL && !bms_is_member(i + 1, given))
			slot->tts_values[i] = ExecEvalExpr(binding->defaults[i], context, &slot->tts_isnull[i]);
	}
}

TupleTableSlot *
row_read_new(RowBinding *binding, const WireValue *new_row)
{
	TupleTableSlot *slot = binding->row;
	Bitmapset *given = bms_copy(binding->optional);
	List *unchecked = NIL;
	int nest_level;

	if (binding->runs_code)
		row_settle(binding->applier);
	begin_row(binding, slot);
	nest_level = pin_settings(binding);
	for (int i = 0; i < binding->nreaders; i++)
	{
		ValueReader *reader = &binding->readers[i];

		if (reader->attribute->attgenerated || row_read_value(reader, new_row, slot, &unchecked))
			continue;
		if (bms_is_member(reader->pair.column, binding->optional))
			given = bms_del_member(given, reader->pair.column);
		else
			ereport(ERROR,
					(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					 errmsg("the row is missing, and cannot be inserted without a value for column "
							"\"%s\"",
							reader->pair.name),
					 errdetail("The source does not send a TOAST value that an update left alone."),
					 errhint("Copy the row to the target.")));
	}
	unpin_settings(nest_level);
	if (!binding->tree->purpose.refill)
		check_domains(binding, unchecked);
	if (binding->defaults != NULL)
		fill_defaults(binding, slot, given);
	return ExecStoreVirtualTuple(slot);
}

TupleTableSlot *
row_read_image(RowBinding *binding, const WireValue *row, Bitmapset **unsent)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(root_of(binding)->columns, &TTSOpsVirtual);
	List *unchecked = NIL;
	int nest_level;

	begin_row(binding, slot);
	nest_level = pin_settings(binding);
	for (int i = 0; i < binding->nreaders; i++)
		if (!row_read_value(&binding->readers[i], row, slot, &unchecked))
			*unsent = bms_add_member(*unsent, binding->readers[i].pair.column);
	unpin_settings(nest_level);
	return ExecStoreVirtualTuple(slot);
}

void
row_reset_unknown(const RowBinding *binding, TupleTableSlot *row)
{
	for (int column = -1; (column = bms_next_member(binding->unknown, column)) >= 0;)
		row->tts_values[column - 1] = ExecEvalExpr(binding->defaults[column - 1],
												   GetPerTupleExprContext(root_of(binding)->estate),
												   &row->tts_isnull[column - 1]);
}

void
row_copy_as_root(const RowRoute *holder, TupleTableSlot *stored, TupleTableSlot *slot)
{
	int count = slot->tts_tupleDescriptor->natts;

	if (holder->to_root != NULL)
	{
		execute_attr_map_slot(holder->to_root->attrMap, stored, slot);
		return;
	}
	ExecClearTuple(slot);
	slot_getallattrs(stored);
	memcpy(slot->tts_values, stored->tts_values, count * sizeof(Datum));
	memcpy(slot->tts_isnull, stored->tts_isnull, count * sizeof(bool));
	ExecStoreVirtualTuple(slot);
}

/* Returns the values of domains in it, unless the update left it as it was. */
static List *
read_changed_value(TupleTableSlot *slot, ValueReader *reader, const WireValue *new_row)
{
	int index = reader->pair.column - 1;
	Datum old = slot->tts_values[index];
	bool was_null = slot->tts_isnull[index];
	List *unchecked = NIL;

	if (!was_null && row_has_text(reader, new_row, old))
		return NIL;
	(void) row_read_value(reader, new_row, slot, &unchecked);
	if (unchecked == NIL || was_null || !row_same_value(reader, old, slot->tts_values[index]))
		return unchecked;
	return NIL;
}

/* A cascade sends a refilled row on, and can decode only the TOAST values that were written. */
static void
fetch_toasted_values(TupleTableSlot *slot)
{
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		if (!slot->tts_isnull[i] && TupleDescAttr(slot->tts_tupleDescriptor, i)->attlen == -1)
			slot->tts_values[i] = PointerGetDatum(PG_DETOAST_DATUM_PACKED(slot->tts_values[i]));
	}
}

TupleTableSlot *
row_read_over(RowBinding *binding, const WireValue *new_row, const RowRoute *holder,
			  TupleTableSlot *stored)
{
	List *unchecked = NIL;
	int nest_level;

	if (binding->runs_code)
		row_settle(binding->applier);
	row_role_enter(binding->applier, root_of(binding)->role);
	row_copy_as_root(holder, stored, binding->row);
	nest_level = pin_settings(binding);
	for (int i = 0; i < binding->nreaders; i++)
	{
		ValueReader *reader = &binding->readers[i];

		if (!reader->attribute->attgenerated && !bms_is_member(reader->pair.column, binding->kept))
			unchecked = list_concat(unchecked, read_changed_value(binding->row, reader, new_row));
	}
	unpin_settings(nest_level);
	if (binding->tree->purpose.refill)
		fetch_toasted_values(binding->row);
	else
		check_domains(binding, unchecked);
	return binding->row;
}
