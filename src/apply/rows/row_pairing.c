/*
 * row_pairing.c
 *		Which of the source's values goes into which of the target's columns.
 *
 * Columns are paired by name each time a table is opened: that is Target DDL Notification.  Under
 * NOTARGETDDLNOTIFY the same is done, and then held against what the first pairing found.  No
 * column number or type is ever kept, so no change to the table can make the result unsafe.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "apply/rows/row_pairing.h"
#include "store/catalog.h"
#include "util/compat.h"

/* Goes up when the replicat runs DDL, and when such DDL is rolled back. */
static uint64 ddl_count = 0;
static bool ddl_is_uncommitted = false;

static void
at_transaction_end(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_ABORT && ddl_is_uncommitted)
		ddl_count++;
	if (event == XACT_EVENT_ABORT || event == XACT_EVENT_COMMIT)
		ddl_is_uncommitted = false;
}

void
row_pairing_note_ddl(void)
{
	if (ddl_count++ == 0)
		RegisterXactCallback(at_transaction_end, NULL);
	ddl_is_uncommitted = true;
}

static int
source_column(const RowTable *table, const char *name)
{
	for (int i = 0; i < table->wire.ncolumns; i++)
	{
		if (strcmp(table->wire.columns[i].name, name) == 0)
			return i;
	}
	return -1;
}

static ColumnFeed *
new_feed(const char *name, int source, const char *literal)
{
	ColumnFeed *feed = palloc(sizeof(ColumnFeed));

	*feed = (ColumnFeed){.name = name, .source = source, .literal = literal};
	return feed;
}

static ColumnFeed *
mapped_feed(const RowTable *table, const ColumnMap *map)
{
	int source = map->source != NULL ? source_column(table, map->source) : -1;

	if (map->source != NULL && source < 0)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("COLMAP names column \"%s\", which the source does not send for "
							   "table %s",
							   map->source, table->name),
						errhint("Change the COLMAP.")));
	return new_feed(map->target, source, map->source != NULL ? NULL : map->literal);
}

static bool
colmap_fills(const TableRules *rules, const char *name)
{
	ListCell *cell;

	foreach (cell, rules->colmap)
	{
		if (strcmp(((ColumnMap *) lfirst(cell))->target, name) == 0)
			return true;
	}
	return false;
}

List *
row_wanted_feeds(const RowTable *table, const TableRules *rules)
{
	List *feeds = NIL;
	ListCell *cell;

	for (int i = 0; i < table->wire.ncolumns; i++)
	{
		if (!colmap_fills(rules, table->wire.columns[i].name))
			feeds = lappend(feeds, new_feed(table->wire.columns[i].name, i, NULL));
	}
	foreach (cell, rules->colmap)
		feeds = lappend(feeds, mapped_feed(table, lfirst(cell)));
	return feeds;
}

/* Give each feed its column, and return the positions of those that have none. */
static Bitmapset *
find_columns(List *feeds, TupleDesc columns)
{
	Bitmapset *missing = NULL;
	int previous = 0;
	ListCell *cell;

	foreach (cell, feeds)
	{
		ColumnFeed *feed = lfirst(cell);

		/* The order is usually the same, so start after the previous one. */
		for (int i = 0; feed->column == InvalidAttrNumber && i < columns->natts; i++)
		{
			Form_pg_attribute attribute = TupleDescAttr(columns, (previous + i) % columns->natts);

			if (!attribute->attisdropped && strcmp(NameStr(attribute->attname), feed->name) == 0)
				feed->column = attribute->attnum;
		}
		if (feed->column == InvalidAttrNumber)
			missing = bms_add_member(missing, foreach_current_index(cell));
		else
			previous = feed->column;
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

	if (options->target_ddl_notify || memory->fixed_at == 0 || memory->fixed_in != ddl_count)
		return true;
	return options->update_metadata && !bms_equal(missing, memory->missing) &&
		   captured_ddl_since(relation, memory->fixed_at);
}

static bool
colmap_reads(const TableRules *rules, const char *name)
{
	ListCell *cell;

	foreach (cell, rules->colmap)
	{
		const ColumnMap *map = lfirst(cell);

		if (map->source != NULL && strcmp(map->source, name) == 0)
			return true;
	}
	return false;
}

static void
warn_of_missing(const TableRules *rules, Relation relation, List *feeds, const Bitmapset *newly)
{
	int position = -1;

	while ((position = bms_next_member(newly, position)) >= 0)
	{
		const ColumnFeed *feed = list_nth(feeds, position);

		/* One that COLMAP sends elsewhere is not lost. */
		if (colmap_fills(rules, feed->name) || !colmap_reads(rules, feed->name))
			ereport(WARNING, (errcode(ERRCODE_UNDEFINED_COLUMN),
							  errmsg("table %s has no column \"%s\", so its values are left out",
									 row_relation_name(relation), feed->name)));
	}
}

static void
refuse_dropped(Relation relation, List *feeds, const Bitmapset *dropped)
{
	if (bms_is_empty(dropped))
		return;
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of table %s no longer exists",
						   ((ColumnFeed *) list_nth(feeds, bms_next_member(dropped, -1)))->name,
						   row_relation_name(relation)),
					errdetail("Under NOTARGETDDLNOTIFY, columns stay paired as they were until the "
							  "replicat is restarted."),
					errhint("Add it again, or go on without it.")));
}

/* The positions of the feeds to leave out. */
static const Bitmapset *
review_pairing(const Applier *applier, RowTable *table, Relation relation, List *feeds)
{
	PairingMemory *memory = &table->pairing;
	Bitmapset *missing = find_columns(feeds, RelationGetDescr(relation));

	if (pairs_afresh(applier, memory, relation, missing))
	{
		warn_of_missing(memory->rules, relation, feeds, bms_difference(missing, memory->left_out));
		remember(table, &memory->left_out, missing);
		memory->fixed_at = GetCurrentTimestamp();
		memory->fixed_in = ddl_count;
	}
	remember(table, &memory->missing, missing);
	refuse_dropped(relation, feeds, bms_difference(missing, memory->left_out));
	return memory->left_out;
}

List *
row_pair_columns(const Applier *applier, RowTable *table, const TableRules *rules,
				 Relation relation)
{
	List *wanted = row_wanted_feeds(table, rules);
	const Bitmapset *left_out;
	List *feeds = NIL;
	ListCell *cell;

	if (table->pairing.rules != rules)
		table->pairing = (PairingMemory){.rules = rules};
	left_out = review_pairing(applier, table, relation, wanted);
	foreach (cell, wanted)
	{
		ColumnFeed *feed = lfirst(cell);

		if (!bms_is_member(foreach_current_index(cell), left_out) &&
			!compat_is_virtual(TupleDescAttr(RelationGetDescr(relation), feed->column - 1)))
			feeds = lappend(feeds, feed);
	}
	return feeds;
}

/* The column that a source column fills: its namesake, if it fills several. */
static AttrNumber
column_fed_by(List *feeds, int source)
{
	ListCell *cell;

	/* Feeds by name come first. */
	foreach (cell, feeds)
	{
		const ColumnFeed *feed = lfirst(cell);

		if (feed->source == source)
			return feed->column;
	}
	return InvalidAttrNumber;
}

/* KEYCOLS names the target's columns, but a source's name that COLMAP changes is understood. */
static AttrNumber
column_named(const RowTable *table, List *feeds, const char *name)
{
	int source = source_column(table, name);
	ListCell *cell;

	foreach (cell, feeds)
	{
		const ColumnFeed *feed = lfirst(cell);

		if (strcmp(feed->name, name) == 0)
			return feed->column;
	}
	return source >= 0 ? column_fed_by(feeds, source) : InvalidAttrNumber;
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
declared_key(const RowTable *table, const TableRules *rules, List *feeds)
{
	RowKey key = {0};
	ListCell *cell;

	foreach (cell, rules->keycols)
		add_key_column(&key, column_named(table, feeds, lfirst(cell)), lfirst(cell));
	for (int i = 0; rules->keycols == NIL && i < table->wire.ncolumns; i++)
	{
		if (table->wire.columns[i].key)
			add_key_column(&key, column_fed_by(feeds, i), table->wire.columns[i].name);
	}
	return key;
}

RowKey
row_choose_key(const RowTable *table, const TableRules *rules, List *feeds, TupleDesc columns,
			   const Bitmapset *unusable)
{
	RowKey key = declared_key(table, rules, feeds);
	ListCell *cell;

	if ((bms_is_empty(key.columns) && key.lacks == NULL) || bms_overlap(key.columns, unusable))
		key = (RowKey){.whole_row = true};
	foreach (cell, feeds)
	{
		const ColumnFeed *feed = lfirst(cell);

		if (bms_is_member(feed->column, unusable))
			continue;
		if (feed->literal != NULL && (key.whole_row || rules->keycols == NIL))
			key.literals = bms_add_member(key.literals, feed->column);
		else if (key.whole_row && !TupleDescAttr(columns, feed->column - 1)->attgenerated)
			key.columns = bms_add_member(key.columns, feed->column);
	}
	return key;
}
