/*
 * table_group.c
 *		Source tables with the table that their rows go to, and which values the two must share.
 *
 * Most groups have one source table.  Those that are mapped to one table, or routed through one
 * parent, are compared together.  Columns are paired as for a streamed row.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "apply/heap/row_role.h"
#include "apply/lines/rows.h"
#include "apply/rows/row_contents.h"
#include "apply/rows/row_pairing.h"
#include "apply/rows/row_projection.h"
#include "compare/table_group.h"
#include "remote/ask.h"
#include "rules/row_rules.h"
#include "serve/as_of.h"
#include "util/subtransaction.h"
#include "util/text.h"

typedef struct Head
{
	Oid relid;
	TableGroup *group;
} Head;

typedef struct Forming
{
	const Comparison *comparison;
	List *tables;
	List **groups;
} Forming;

/* How one sender's values reach the target. */
typedef struct Feed
{
	RowTable table;
	List *pairs;
	RowKey key;
} Feed;

typedef struct Pairing
{
	const Comparison *comparison;
	TableGroup *group;
	Feed *feeds; /* one for each sender */
} Pairing;

static TableGroup *
add_group(const Forming *forming, Oid target, QualifiedName name)
{
	TableGroup *group = palloc0(sizeof(TableGroup));

	group->target = target;
	group->name = relation_label(name);
	*forming->groups = lappend(*forming->groups, group);
	return group;
}

/* The highest table in a lineage that some source table's rows go to. */
static Head *
highest_head(HTAB *heads, const List *lineage)
{
	Head *highest = NULL;

	foreach_oid (relid, lineage)
	{
		Head *head = hash_search(heads, &relid, HASH_FIND, NULL);

		highest = head ? head : highest;
	}
	return highest;
}

static void
form(const void *argument)
{
	const Forming *forming = argument;
	Applier *applier = forming->comparison->applier;
	HASHCTL control = {
		.keysize = sizeof(Oid), .entrysize = sizeof(Head), .hcxt = CurrentMemoryContext};
	HTAB *heads =
		hash_create("ddlgate groups", 256, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	List *lineages = NIL;

	foreach_ptr (const LoadTable, table, forming->tables)
	{
		List *lineage = contents_lineage(rows_target_table(applier, table->source));

		lineages = lappend(lineages, lineage);
		if (lineage != NIL)
			((Head *) hash_search(heads, &linitial_oid(lineage), HASH_ENTER, NULL))->group = NULL;
	}
	foreach_ptr (const LoadTable, table, forming->tables)
	{
		Head *head = highest_head(heads, list_nth(lineages, foreach_current_index(table)));
		Sender *sender = palloc0(sizeof(Sender));
		TableGroup *group;

		if (head != NULL && head->group == NULL)
			head->group = add_group(forming, head->relid, ddl_source_table(head->relid)->name);
		group = head ? head->group
					 : add_group(forming, InvalidOid,
								 rules_for_table(applier->rules, table->source)->target);
		sender->table = table;
		group->senders = lappend(group->senders, sender);
	}
	hash_destroy(heads);
}

List *
groups_form(const Comparison *comparison, List *tables)
{
	List *groups = NIL;

	as_of_snapshot(form, &(Forming){comparison, tables, &groups});
	return groups;
}

List *
group_sources(const TableGroup *group)
{
	List *sources = NIL;

	foreach_ptr (const Sender, sender, group->senders)
		sources = lappend_oid(sources, sender->table->id);
	return sources;
}

static void
find_leaves(TableGroup *group)
{
	bool is_parent = get_rel_relkind(group->target) == RELKIND_PARTITIONED_TABLE;

	foreach_oid (relid, is_parent ? find_all_inheritors(group->target, NoLock, NULL)
								  : list_make1_oid(group->target))
	{
		if (get_rel_relkind(relid) == RELKIND_RELATION &&
			GetSysCacheOid1(RELOID, Anum_pg_class_relam, ObjectIdGetDatum(relid)) ==
				HEAP_TABLE_AM_OID)
			group->leaves = lappend_oid(group->leaves, relid);
		else if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("\"%s\" is not an ordinary table on the target", get_rel_name(relid)));
	}
}

/* A table that logs whole rows sends no key, though it may have one. */
static void
take_primary_key(Feed *feed, Relation target)
{
	Oid constraint;
	Bitmapset *primary = get_primary_key_attnos(RelationGetRelid(target), true, &constraint);
	Bitmapset *columns = NULL;

	foreach_ptr (const ColumnPair, pair, feed->pairs)
		if (bms_is_member(pair->column - FirstLowInvalidHeapAttributeNumber, primary))
			columns = bms_add_member(columns, pair->column);
	if (primary != NULL && bms_num_members(columns) == bms_num_members(primary))
		feed->key = (RowKey){columns};
}

static bool
is_paired(const Feed *feed, int source)
{
	foreach_ptr (const ColumnPair, pair, feed->pairs)
		if (pair->source == source)
			return true;
	return false;
}

static void
project_feed(const Pairing *pairing, Feed *feed, const TableRules *rules, Relation target)
{
	Applier *applier = pairing->comparison->applier;
	Sender *sender = list_nth(pairing->group->senders, (int) (feed - pairing->feeds));

	sender->projection = row_projection_create(applier, rules, &feed->table.sent, target);
	sender->role = row_role_for(applier, target);
	row_role_leave(applier);
	pairing->group->is_mapped_apart |= sender->projection != NULL || rules->only_mapped;
	if (sender->projection != NULL)
	{
		sender->projection->skips_varying = true;
		feed->table.wire = sender->projection->table;
	}
	if (feed->table.wire.has_gaps)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"a filter on table %s depends on more than the row, so the rows that are here do not follow from the source's",
				feed->table.name));
}

/* Values that a default or an expression makes here do not count. */
static bool
should_be_null(Relation target, const char *name)
{
	AttrNumber number = get_attnum(RelationGetRelid(target), name);
	Form_pg_attribute column =
		number > 0 ? TupleDescAttr(RelationGetDescr(target), number - 1) : NULL;

	return column && !column->attgenerated && !column->attidentity && !column->atthasdef;
}

static void
pair_feed(const Pairing *pairing, Feed *feed, Relation target)
{
	List *lines = row_table_rules(pairing->comparison->applier, feed->table.wire.source);
	const TableRules *rules;

	(void) row_table_locate(lines, NoLock, &rules);
	project_feed(pairing, feed, linitial(lines), target);
	foreach_ptr (ColumnPair, pair, row_wanted_pairs(&feed->table, rules))
	{
		if (pair->literal == NULL && feed->table.wire.columns[pair->source].varies)
			pairing->group->varying = pair->name;
		else if ((pair->column = get_attnum(RelationGetRelid(target), pair->name)) > 0)
			feed->pairs = lappend(feed->pairs, pair);
	}
	for (int i = 0; i < feed->table.sent.ncolumns; i++)
		if (!is_paired(feed, i) && !feed->table.sent.columns[i].is_token)
			pairing->group->lacking = feed->table.wire.columns[i].name;
	foreach_ptr (const char, name, feed->table.sent.withheld)
		if (rows_map_for(rules, name) == NULL && should_be_null(target, name) &&
			!text_is_listed(pairing->group->withheld, name))
			pairing->group->withheld = lappend(pairing->group->withheld, pstrdup(name));
	feed->key = row_choose_key(&feed->table, rules, feed->pairs, RelationGetDescr(target), NULL);
	if (feed->key.whole_row)
		take_primary_key(feed, target);
}

static const ColumnPair *
pair_for(const Feed *feed, AttrNumber column)
{
	foreach_ptr (const ColumnPair, pair, feed->pairs)
		if (pair->column == column)
			return pair;
	return NULL;
}

/* Whether the column here stores a value of the source's as it comes. */
static bool
keeps_form(const WireColumn *sent, Oid type, int32 typmod)
{
	return sent->type == type && (typmod < 0 || typmod == sent->typmod);
}

/* A type that is not built in is taken to be the same on both ends. */
static const char *
conversion_to(const WireColumn *sent, Form_pg_attribute attribute, Oid type, int32 typmod)
{
	if (type >= FirstGenbkiObjectId || type == TEXTOID ||
		(sent && (keeps_form(sent, type, typmod) ||
				  (!OidIsValid(sent->type) && attribute->atttypid != type))))
		return NULL;
	return format_type_extended(type, typmod,
								FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

static void
add_column(const Pairing *pairing, Form_pg_attribute attribute)
{
	TableGroup *group = pairing->group;
	DigestColumn *own = palloc(sizeof(DigestColumn));
	int32 typmod = attribute->atttypmod;
	Oid type = getBaseTypeAndTypmod(attribute->atttypid, &typmod);

	*own = (DigestColumn){.name = pstrdup(NameStr(attribute->attname)), .binary = true};
	foreach_ptr (Sender, sender, group->senders)
	{
		const Feed *feed = &pairing->feeds[foreach_current_index(sender)];
		const ColumnPair *pair = pair_for(feed, attribute->attnum);
		const WireColumn *sent = pair->literal ? NULL : &feed->table.wire.columns[pair->source];
		DigestColumn *column = palloc(sizeof(DigestColumn));

		*column = (DigestColumn){sent ? sent->name : NULL, pair->literal,
								 .via = conversion_to(sent, attribute, type, typmod)};
		sender->columns = lappend(sender->columns, column);
		own->binary &= sent && sent->binary && keeps_form(sent, type, typmod);
		own->key |=
			group->has_key && (sent == NULL || bms_is_member(attribute->attnum, feed->key.columns));
	}
	foreach_ptr (const Sender, sender, group->senders)
	{
		((DigestColumn *) llast(sender->columns))->binary = own->binary;
		((DigestColumn *) llast(sender->columns))->key = own->key;
	}
	group->columns = lappend(group->columns, own);
}

/* A generated column follows from the others. */
static void
consider_column(const Pairing *pairing, Form_pg_attribute attribute)
{
	TableGroup *group = pairing->group;
	int filled = 0;

	if (attribute->attisdropped || attribute->attgenerated)
		return;
	for (int i = 0; i < list_length(group->senders); i++)
		filled += pair_for(&pairing->feeds[i], attribute->attnum) != NULL;
	if (filled == list_length(group->senders))
		add_column(pairing, attribute);
	else
		group->has_own_columns = true;
	if (filled > 0 && filled < list_length(group->senders))
		group->uneven = pstrdup(NameStr(attribute->attname));
}

static bool
has_literal(const Sender *sender)
{
	foreach_ptr (const DigestColumn, column, sender->columns)
		if (column->literal)
			return true;
	return false;
}

static void
heed_rules(const Comparison *comparison, TableGroup *group)
{
	bool is_shared = comparison_is_shared(comparison, group->target);

	group->tells_senders = is_shared;
	foreach_ptr (const Sender, sender, group->senders)
	{
		group->tells_senders &= has_literal(sender);
		group->keeps_old |= !sender->table->updates;
		if (!sender->table->removals)
			group->keeps_extra = "its deletes or truncates are not replicated";
	}
	if (is_shared && !group->tells_senders)
		group->keeps_extra = "another replicat may fill it too";
}

static void
pair_columns(const void *argument)
{
	const Pairing *pairing = argument;
	TableGroup *group = pairing->group;
	Relation target;

	find_leaves(group);
	target = table_open(group->target, AccessShareLock);
	group->has_key = true;
	for (Feed *feed = pairing->feeds; feed < pairing->feeds + list_length(group->senders); feed++)
	{
		pair_feed(pairing, feed, target);
		group->has_key &= !feed->key.whole_row && !feed->key.lacks &&
						  bms_equal(feed->key.columns, pairing->feeds->key.columns);
	}
	for (int i = 0; i < RelationGetNumberOfAttributes(target); i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(target), i);

		group->has_key &=
			!attribute->attgenerated || !bms_is_member(i + 1, pairing->feeds->key.columns);
	}
	for (int i = 0; i < RelationGetNumberOfAttributes(target); i++)
		consider_column(pairing, TupleDescAttr(RelationGetDescr(target), i));
	table_close(target, NoLock);
	heed_rules(pairing->comparison, group);
}

void
group_prepare(const Comparison *comparison, TableGroup *group)
{
	Feed *feeds = palloc0(list_length(group->senders) * sizeof(Feed));

	foreach_ptr (const Sender, sender, group->senders)
	{
		const char *name = relation_label(sender->table->source->name);
		const WireTable *sent;
		WireReader answer;

		ask_about_table(comparison->source, "source_read",
						comparison->applier->link.replicat->extract, sender->table->id, "0, 0, 0");
		if ((answer = ask_await(comparison->source)).next == NULL)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"the source's table %s has another access method than \"heap\", or some of its rows are an extension's own",
					name));
		group->blocks += wire_get_read_place(&answer).blocks;
		sent = wire_get_description(&answer);
		feeds[foreach_current_index(sender)].table =
			(RowTable){.sent = *sent, .wire = *sent, .name = name};
	}
	as_of_snapshot(pair_columns, &(Pairing){comparison, group, feeds});
}

static void
prepare(const void *argument)
{
	const Pairing *pairing = argument;

	group_prepare(pairing->comparison, pairing->group);
}

bool
group_try_prepare(const Comparison *comparison, TableGroup *group)
{
	ErrorData *error = subtransaction_try(prepare, &(Pairing){comparison, group});

	if (error != NULL && error->sqlerrcode != ERRCODE_FEATURE_NOT_SUPPORTED)
		ReThrowError(error);
	return error == NULL;
}
