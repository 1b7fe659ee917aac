/*
 * dependencies.c
 *		Which earlier group of transactions a change must wait for.
 *
 * Each key, and each table, hashes to a slot that holds the last group to touch it.  A collision
 * only makes a group wait in vain.  What this cannot see, such as a trigger's work, ends in an
 * error or a deadlock at worst, after which the replicat's own worker applies those transactions in
 * order.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/partition.h"
#include "catalog/pg_index.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "apply/lines/dependencies.h"
#include "apply/rows/row_table.h"
#include "store/catalog.h"
#include "util/catalog_rows.h"

#define SLOTS (1 << 18)
#define TABLE_SLOTS (1 << 12)
#define NO_FORM_YET 0

typedef enum Ordering
{
	ORDER_BY_KEY,
	ORDER_BY_KEY_AND_RELEASE, /* a change may take a value of another key that an earlier one gave
								 up */
	ORDER_BY_TABLE,			  /* only inserts are free of each other */
	ORDER_STRICTLY
} Ordering;

typedef struct OrderedTable
{
	Oid id;
	Ordering ordering;
	uint32 hash;	 /* of its target, or of the partitioned table above that */
	uint64 key_form; /* a hash of its key's names and types */
	Bitmapset *key;	 /* among the wire's columns */
	const WireTable *description;
	uint64 introduced_in;
} OrderedTable;

typedef struct TableSlot
{
	uint64 released;		 /* the last group to update or delete */
	uint64 released_unkeyed; /* the same, of rows that no key told apart */
	uint64 touched;
	uint64 key_form;		/* of the table that touched it last */
	uint64 released_before; /* these two are as they were before the group that touched it last */
	uint64 touched_before;
} TableSlot;

struct Dependencies
{
	Applier *applier;
	MemoryContext table_context;
	HTAB *tables;
	uint64 last[SLOTS]; /* by key */
	TableSlot table_slots[TABLE_SLOTS];
};

void
dependencies_forget_tables(Dependencies *dependencies)
{
	HASHCTL control = {.keysize = sizeof(Oid),
					   .entrysize = sizeof(OrderedTable),
					   .hcxt = dependencies->table_context};

	MemoryContextReset(dependencies->table_context);
	dependencies->tables =
		hash_create("ddlgate ordered tables", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

Dependencies *
dependencies_create(Applier *applier)
{
	Dependencies *dependencies = palloc0(sizeof(Dependencies));

	dependencies->applier = applier;
	dependencies->table_context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate ordered tables", ALLOCSET_SMALL_SIZES);
	dependencies_forget_tables(dependencies);
	return dependencies;
}

static Bitmapset *
wire_key(const WireTable *table)
{
	Bitmapset *key = NULL;
	Bitmapset *primary = NULL;

	for (int i = 0; i < table->ncolumns; i++)
	{
		key = table->columns[i].key ? bms_add_member(key, i) : key;
		primary = table->columns[i].primary ? bms_add_member(primary, i) : primary;
	}
	return key != NULL ? key : primary;
}

static uint64
form_of(const WireTable *table, const Bitmapset *key)
{
	uint64 form = NO_FORM_YET + 1;

	for (int i = -1; (i = bms_next_member(key, i)) >= 0;)
		form += hash_bytes_extended((const unsigned char *) table->columns[i].name,
									(int) strlen(table->columns[i].name), table->columns[i].type);
	return form;
}

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* Whether keys that are equal on the target always travel as the same bytes. */
static bool
is_spelt_one_way(Oid relid, const WireTable *table, const Bitmapset *key)
{
	for (int i = -1; (i = bms_next_member(key, i)) >= 0;)
	{
		AttrNumber column = get_attnum(relid, table->columns[i].name);
		Oid sent = table->columns[i].type;
		Oid type;
		int32 typmod;
		Oid collation;

		if (column <= 0)
			return false;
		get_atttypetypmodcoll(relid, column, &type, &typmod, &collation);
		if (!(is_integer(sent) && is_integer(type)) &&
			(sent != type || typmod >= 0 ||
			 (type != UUIDOID && type != DATEOID && type != TIMESTAMPOID &&
			  type != TIMESTAMPTZOID)))
			return false;
	}
	return true;
}

static bool
index_holds_key(Form_pg_index index, const WireTable *table, const Bitmapset *key)
{
	Bitmapset *columns = NULL;

	for (int i = 0; i < index->indnkeyatts; i++)
		columns = index->indkey.values[i] > 0 ? bms_add_member(columns, index->indkey.values[i])
											  : columns;
	for (int i = -1; (i = bms_next_member(key, i)) >= 0;)
		if (!bms_is_member(get_attnum(index->indrelid, table->columns[i].name), columns))
			return false;
	return true;
}

static bool
has_other_unique(Oid relid, const WireTable *table, const Bitmapset *key)
{
	foreach_ptr (HeapTupleData, row,
				 catalog_rows(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, relid))
	{
		Form_pg_index index = (Form_pg_index) GETSTRUCT(row);

		if (index->indisexclusion || (index->indisunique && !index_holds_key(index, table, key)))
			return true;
	}
	return false;
}

static Ordering
choose_ordering(const Applier *applier, const RowTable *table, Oid relid, const Bitmapset *key)
{
	const TableRules *rules = row_table_line(table);
	bool upserts = rules->handle_collisions || rules->overrides_duplicates ||
				   rules->inserts_missing || rules->conflicts != NULL || rules->filters != NIL;
	bool has_other = OidIsValid(relid) && has_other_unique(relid, &table->sent, key);

	if (!OidIsValid(relid) || table->further != NIL || rules->autocdr || rules->actions != 0 ||
		table->sent.actions != 0 || !applier->rules->options.target_ddl_notify)
		return ORDER_STRICTLY;

	/*
	 * With whole old rows and no key, the target finds a row by a key of its own.  A key that is
	 * spelt otherwise comes to light as a clash, unless a rule lets those pass.
	 */
	if (key == NULL || rules->keycols != NIL || rules->colmap != NIL ||
		(has_other && table->sent.full_identity) ||
		((upserts || applier->rules->options.tolerates_row_errors) &&
		 !is_spelt_one_way(relid, &table->sent, key)))
		return upserts ? ORDER_STRICTLY : ORDER_BY_TABLE;
	return has_other ? ORDER_BY_KEY_AND_RELEASE : ORDER_BY_KEY;
}

static void
examine(const Dependencies *dependencies, OrderedTable *ordered)
{
	MemoryContext caller = MemoryContextSwitchTo(dependencies->table_context);
	RowTable *table;

	catalog_begin();
	table = row_table_find(dependencies->applier, ordered->id);
	if (table != NULL && row_table_prepare(dependencies->applier, table) != NULL)
	{
		Oid relid = row_table_locate(table->rules, NoLock, &(const TableRules *){NULL});
		List *ancestors = get_partition_ancestors(relid);

		ordered->hash = murmurhash32(ancestors != NIL ? llast_oid(ancestors) : relid);
		ordered->key = wire_key(&table->sent);
		ordered->key_form = form_of(&table->sent, ordered->key);
		ordered->ordering = choose_ordering(dependencies->applier, table, relid, ordered->key);
	}
	else if (table != NULL)
		ordered->ordering = ORDER_BY_KEY;
	ordered->description = table != NULL ? &table->sent : NULL;
	catalog_commit();
	MemoryContextSwitchTo(caller);
}

static OrderedTable *
find_table(Dependencies *dependencies, Oid id)
{
	bool found;
	OrderedTable *ordered = hash_search(dependencies->tables, &id, HASH_ENTER, &found);

	if (!found)
	{
		*ordered = (OrderedTable){id, ORDER_STRICTLY};
		examine(dependencies, ordered);
	}
	return ordered;
}

const WireTable *
dependencies_introduce(Dependencies *dependencies, Oid table, uint64 group)
{
	OrderedTable *ordered = find_table(dependencies, table);
	bool is_new = ordered->introduced_in != group;

	ordered->introduced_in = group;
	return is_new ? ordered->description : NULL;
}

static void
follow(const uint64 *slot, uint64 group, uint64 *needs)
{
	if (*slot != group)
		*needs = Max(*needs, *slot);
}

static void
take(uint64 *slot, uint64 group, uint64 *needs)
{
	follow(slot, group, needs);
	*slot = group;
}

static void
take_key(Dependencies *dependencies, const OrderedTable *table, const WireValue *row, uint64 group,
		 uint64 *needs)
{
	uint32 hash = table->hash;

	for (int i = -1; row != NULL && (i = bms_next_member(table->key, i)) >= 0;)
		hash += row[i].kind == WIRE_VALUE_PRESENT
					? hash_bytes((const unsigned char *) row[i].data, row[i].length)
					: 0;
	if (row != NULL)
		take(&dependencies->last[murmurhash32(hash) % SLOTS], group, needs);
}

/*
 * Tables that share a target, as partitions do, may each have another ordering.  Keys of two forms
 * cannot be compared, so a group that changes the form follows all before it, and all follow it.
 */
static void
note_table(Dependencies *dependencies, const OrderedTable *table, bool releases, uint64 group,
		   uint64 *needs)
{
	TableSlot *slot = &dependencies->table_slots[table->hash % TABLE_SLOTS];

	if (slot->touched != group)
	{
		slot->touched_before = slot->touched;
		slot->touched = group;
		slot->released_before = slot->released;
	}
	follow(&slot->released_unkeyed, group, needs);
	if (table->ordering != ORDER_BY_KEY)
		follow(&slot->released_before, group, needs);
	if (releases)
		slot->released = group;
	if ((releases && table->ordering == ORDER_BY_TABLE) ||
		(slot->key_form != table->key_form && slot->key_form != NO_FORM_YET))
	{
		follow(&slot->touched_before, group, needs);
		slot->released_unkeyed = group;
	}
	slot->key_form = table->key_form;
}

bool
dependencies_note(Dependencies *dependencies, const RowChange *change, uint64 group, uint64 *needs)
{
	OrderedTable *table = find_table(dependencies, change->table);
	bool releases = change->action != ROW_INSERT;

	if (table->ordering == ORDER_STRICTLY || change->action == ROW_REWRITE ||
		change->failure != NULL || change->ncolumns != table->description->ncolumns)
		return false;
	if (table->key != NULL)
	{
		take_key(dependencies, table, change->old_row, group, needs);
		take_key(dependencies, table,
				 change->action == ROW_UPDATE ? wire_whole_new_row(change) : change->new_row, group,
				 needs);
	}
	note_table(dependencies, table, releases, group, needs);
	return true;
}
