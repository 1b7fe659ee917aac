/*
 * row_pairing.c
 *		Which of the source's values goes into which of the target's columns.
 *
 * Columns are paired by name each time a table is opened: that is Target DDL Notification.  Under
 * NOTARGETDDLNOTIFY the same is done, and then held against what the first pairing found.  No
 * column number or type is ever kept, so no change to the table can make the result unsafe.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/timestamp.h"

#include "apply/rows/row_pairing.h"
#include "project/projection.h"
#include "rules/row_rules.h"
#include "store/catalog.h"
#include "util/compat.h"
#include "util/text.h"

static int
source_column(const RowTable *table, const char *name)
{
	for (int i = 0; i < table->wire.ncolumns; i++)
	{
		if (!table->wire.columns[i].is_local && strcmp(table->wire.columns[i].name, name) == 0)
			return i;
	}
	return -1;
}

static ColumnPair *
new_pair(const char *name, int source, const char *literal)
{
	ColumnPair *pair = palloc(sizeof(ColumnPair));

	*pair = (ColumnPair){.name = name, .source = source, .literal = literal};
	return pair;
}

static ColumnPair *
mapped_pair(const RowTable *table, const ColumnMap *map)
{
	int source = map->source != NULL ? source_column(table, map->source) : -1;

	if (map->source == NULL && map->literal == NULL)
		source = wire_column_index(&table->wire, projection_column_name(map));
	if (map->literal == NULL && source < 0)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("COLMAP names column \"%s\", which the source does not send for "
							   "table %s",
							   map->source ? map->source : map->target, table->name),
						errhint("Change the COLMAP.")));
	return new_pair(map->target, source, map->literal);
}

List *
row_wanted_pairs(const RowTable *table, const TableRules *rules)
{
	List *pairs = NIL;

	for (int i = 0; !rules->only_mapped && i < table->sent.ncolumns; i++)
	{
		const char *name = table->wire.columns[i].name;

		if (strlen(name) >= NAMEDATALEN - MAX_MULTIBYTE_CHAR_LEN && source_column(table, name) != i)
			ereport(
				ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg(
					"two columns of table %s are named \"%s\" once the target's encoding has shortened them",
					table->name, name),
				errhint("Rename one on the source, and reload the table."));
		if (rows_map_for(rules, name) == NULL && !table->wire.columns[i].is_token)
			pairs = lappend(pairs, new_pair(name, i, NULL));
	}
	foreach_ptr (const ColumnMap, map, rules->colmap)
		pairs = lappend(pairs, mapped_pair(table, map));
	return pairs;
}

Bitmapset *
row_find_columns(List *pairs, TupleDesc columns)
{
	Bitmapset *missing = NULL;
	int previous = 0;

	foreach_ptr (ColumnPair, pair, pairs)
	{
		/* The order is usually the same, so start after the previous one. */
		for (int i = 0; pair->column == InvalidAttrNumber && i < columns->natts; i++)
		{
			Form_pg_attribute attribute = TupleDescAttr(columns, (previous + i) % columns->natts);

			if (!attribute->attisdropped && strcmp(NameStr(attribute->attname), pair->name) == 0)
				pair->column = attribute->attnum;
		}
		if (pair->column == InvalidAttrNumber)
			missing = bms_add_member(missing, foreach_current_index(pair));
		else
			previous = pair->column;
	}
	return missing;
}

static void
remember(const RowTable *table, Bitmapset **kept, const Bitmapset *members)
{
	MemoryContext caller = MemoryContextSwitchTo(table->context);

	bms_free(*kept);
	*kept = bms_copy(members);
	MemoryContextSwitchTo(caller);
}

static bool
captured_ddl_since(Relation relation, TimestampTz since)
{
	const char *arguments[] = {row_relation_name(relation), timestamptz_to_str(since)};

	return catalog_query("SELECT '' FROM ddlgate.history WHERE outcome = 'captured' "
						 "AND objname = $1 AND at >= $2::timestamptz LIMIT 1",
						 lengthof(arguments), arguments) != NIL;
}

static bool
pairs_afresh(const Applier *applier, const PairingMemory *memory, Relation relation,
			 const Bitmapset *missing)
{
	const RuleOptions *options = &applier->rules->options;

	if (options->target_ddl_notify || memory->fixed_at == 0 ||
		memory->fixed_in != applier->ddl_serial)
		return true;
	return options->update_metadata && !bms_equal(missing, memory->missing) &&
		   captured_ddl_since(relation, memory->fixed_at);
}

static void
warn_of_missing(int level, const TableRules *rules, Relation relation, List *pairs,
				const Bitmapset *newly)
{
	int position = -1;

	while ((position = bms_next_member(newly, position)) >= 0)
	{
		const ColumnPair *pair = list_nth(pairs, position);

		/* One that COLMAP sends elsewhere is not lost. */
		if (rows_map_for(rules, pair->name) != NULL ||
			!text_is_listed(rows_read(rules), pair->name))
			ereport(level, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("table %s has no column \"%s\", so its values %s left out",
						   row_relation_name(relation), pair->name,
						   level == ERROR ? "would be" : "are"));
	}
}

static void
refuse_dropped(Relation relation, List *pairs, const Bitmapset *dropped)
{
	if (bms_is_empty(dropped))
		return;
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of table %s no longer exists",
						   ((ColumnPair *) list_nth(pairs, bms_next_member(dropped, -1)))->name,
						   row_relation_name(relation)),
					errdetail("Under NOTARGETDDLNOTIFY, columns stay paired as they were until the "
							  "replicat is restarted."),
					errhint("Add it again, or go on without it.")));
}

/* The positions of the pairs to leave out. */
static const Bitmapset *
review_pairing(const Applier *applier, RowTable *table, Relation relation, List *pairs)
{
	PairingMemory *memory = &table->pairing;
	Bitmapset *missing = row_find_columns(pairs, RelationGetDescr(relation));

	if (pairs_afresh(applier, memory, relation, missing))
	{
		/* A discard is the last copy of its values. */
		warn_of_missing(applier == MyApplier ? WARNING : ERROR, memory->rules, relation, pairs,
						bms_difference(missing, memory->left_out));
		remember(table, &memory->left_out, missing);
		memory->fixed_at = GetCurrentTimestamp();
		memory->fixed_in = applier->ddl_serial;
	}
	remember(table, &memory->missing, missing);
	refuse_dropped(relation, pairs, bms_difference(missing, memory->left_out));
	return memory->left_out;
}

List *
row_pair_columns(const Applier *applier, RowTable *table, const TableRules *rules,
				 Relation relation, List *wanted)
{
	const Bitmapset *left_out;
	List *pairs = NIL;

	Assert(!OidIsValid(applier->txn.role.in_effect));

	if (table->pairing.rules != rules)
		table->pairing = (PairingMemory){.rules = rules};
	left_out = review_pairing(applier, table, relation, wanted);
	foreach_ptr (ColumnPair, pair, wanted)
	{
		if (!bms_is_member(foreach_current_index(pair), left_out) &&
			!compat_is_virtual(TupleDescAttr(RelationGetDescr(relation), pair->column - 1)))
			pairs = lappend(pairs, pair);
	}
	return pairs;
}

/* The column that a source column fills: its namesake, if it fills several. */
static AttrNumber
column_filled_by(List *pairs, int source)
{
	/* Pairs made by name come before those of COLMAP. */
	foreach_ptr (const ColumnPair, pair, pairs)
	{
		if (pair->source == source)
			return pair->column;
	}
	return InvalidAttrNumber;
}

/* KEYCOLS names the target's columns, but a source's name that COLMAP changes is understood. */
static AttrNumber
column_named(const RowTable *table, List *pairs, const char *name)
{
	int source = source_column(table, name);

	foreach_ptr (const ColumnPair, pair, pairs)
	{
		if (strcmp(pair->name, name) == 0)
			return pair->column;
	}
	return source >= 0 ? column_filled_by(pairs, source) : InvalidAttrNumber;
}

static void
add_key_column(RowKey *key, AttrNumber column, const char *name)
{
	if (column == InvalidAttrNumber)
		key->lacks = name;
	else
		key->columns = bms_add_member(key->columns, column);
}

static RowKey
declared_key(const RowTable *table, const TableRules *rules, List *pairs)
{
	RowKey key = {0};

	foreach_ptr (const char, name, rules->keycols)
		add_key_column(&key, column_named(table, pairs, name), name);
	for (int i = 0; rules->keycols == NIL && i < table->wire.ncolumns; i++)
	{
		if (table->wire.columns[i].key)
			add_key_column(&key, column_filled_by(pairs, i), table->wire.columns[i].name);
	}
	return key;
}

RowKey
row_choose_key(const RowTable *table, const TableRules *rules, List *pairs, TupleDesc columns,
			   const Bitmapset *unusable)
{
	RowKey key = declared_key(table, rules, pairs);

	if ((bms_is_empty(key.columns) && key.lacks == NULL) || bms_overlap(key.columns, unusable))
		key = (RowKey){.whole_row = true};
	foreach_ptr (const ColumnPair, pair, pairs)
	{
		if (bms_is_member(pair->column, unusable) ||
			(pair->literal == NULL && table->wire.columns[pair->source].varies))
			continue;
		if (pair->literal != NULL && (key.whole_row || rules->keycols == NIL))
			key.literals = bms_add_member(key.literals, pair->column);
		else if (key.whole_row && !TupleDescAttr(columns, pair->column - 1)->attgenerated)
			key.columns = bms_add_member(key.columns, pair->column);
	}
	return key;
}
