/*
 * row_old_shape.c
 *		Rows from an end that has not yet heard of this end's changes to their columns.
 *
 * They must come out here as they will there, once the statement has run on them; see both_ways.c.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "apply/rows/row_old_shape.h"
#include "publish/both_ways.h"
#include "util/compat.h"
#include "util/value_text.h"

static const RecentColumn *
find_change(List *recent, const char *name, ColumnChange change)
{
	foreach_ptr (const RecentColumn, column, recent)
		if (column->change == change && strcmp(column->name, name) == 0)
			return column;
	return NULL;
}

static ColumnPair *
pair_named(List *pairs, const char *name)
{
	foreach_ptr (ColumnPair, pair, pairs)
		if (strcmp(pair->name, name) == 0)
			return pair;
	return NULL;
}

static bool
has_other_type(const RowTable *table, const ColumnPair *pair, TupleDesc columns)
{
	Oid sent = pair->literal == NULL ? table->wire.columns[pair->source].type : InvalidOid;

	return pair->column != InvalidAttrNumber && OidIsValid(sent) &&
		   sent != TupleDescAttr(columns, pair->column - 1)->atttypid;
}

static bool
shapes_differ(const RowTable *table, List *pairs, TupleDesc columns)
{
	int count = 0;

	foreach_ptr (const ColumnPair, pair, pairs)
		if (pair->column == InvalidAttrNumber || has_other_type(table, pair, columns))
			return true;
	for (int i = 0; i < columns->natts; i++)
		count += !TupleDescAttr(columns, i)->attisdropped &&
				 !compat_is_virtual(TupleDescAttr(columns, i));
	return count != list_length(pairs);
}

static void
refuse_unknown_value(Relation relation, const char *column)
{
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg(
			"the source wrote table %s before column \"%s\" was computed here, so its value for that row cannot be known",
			row_relation_name(relation), column),
		errhint(
			"To take the row as it is, run DELETE FROM ddlgate.recent_column, and afterwards repair the table from one end."));
}

/* With three ends, a row can overtake the statement that gives it its column. */
static void
await_column(Relation relation, const char *column)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("table %s has no column \"%s\" yet", row_relation_name(relation), column),
			errhint("Start the replicat that brings it, or add it."));
}

List *
old_shape_pair(const RowTable *table, const TableRules *rules, List *pairs, Relation relation)
{
	Oid relid = RelationGetRelid(relation);
	List *recent;

	if (!shapes_differ(table, pairs, RelationGetDescr(relation)) || !two_way_table(relid, false))
		return NIL;
	recent = two_way_recent_columns(relid);
	foreach_ptr (const RecentColumn, column, recent)
	{
		ColumnPair *pair =
			column->change == COLUMN_RENAMED ? pair_named(pairs, column->detail) : NULL;

		if (pair != NULL && pair_named(pairs, column->name) == NULL)
			*pair = (ColumnPair){column->name, get_attnum(relid, column->name), pair->source,
								 pair->literal};
	}
	foreach_ptr (const ColumnPair, pair, pairs)
	{
		if (has_other_type(table, pair, RelationGetDescr(relation)) &&
			find_change(recent, pair->name, COLUMN_CONVERTED))
			refuse_unknown_value(relation, pair->name);
		if (pair->column == InvalidAttrNumber && (rules->autocdr || rules->conflicts) &&
			!find_change(recent, pair->name, COLUMN_DROPPED))
			await_column(relation, pair->name);
	}
	return recent;
}

/* Its default may be another by now, and may have read the clock. */
Const *
old_shape_value(List *recent, Relation relation, Form_pg_attribute column)
{
	const char *name = NameStr(column->attname);
	const RecentColumn *added = find_change(recent, name, COLUMN_ADDED);
	Const *value;

	if (find_change(recent, name, COLUMN_COMPUTED) ||
		(added != NULL && find_change(recent, name, COLUMN_CONVERTED)))
		refuse_unknown_value(relation, name);
	if (added == NULL)
		return NULL;
	value = makeNullConst(column->atttypid, column->atttypmod, column->attcollation);
	if (added->detail != NULL)
	{
		int nest_level = value_text_pin();
		Datum array = OidInputFunctionCall(F_ARRAY_IN, unconstify(char *, added->detail),
										   column->atttypid, column->atttypmod);

		value->constvalue =
			array_get_element(array, 1, (int[]){1}, -1, column->attlen, column->attbyval,
							  column->attalign, &value->constisnull);
		AtEOXact_GUC(false, nest_level);
	}
	return value;
}
