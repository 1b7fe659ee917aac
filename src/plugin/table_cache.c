/*
 * table_cache.c
 *		What the plugin knows of each table that it has met, and what it has told the replicat.
 *
 * An entry is rebuilt after an invalidation of its table, of an ancestor, of a row type in it,
 * or of any schema, constraint or function.  An
 * invalidation can arrive while an entry is in use, so it frees nothing.  Entries of dropped tables
 * are removed between transactions, here and on the target.
 *
 * The standing of an extension's table changes without an invalidation, so its entry is
 * provisional, and lasts only until the next statement.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "plugin/table_cache.h"
#include "protect/protection.h"
#include "publish/captured.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "util/types.h"

typedef struct Entry
{
	Oid relid;
	uint64 generation; /* valid while it is the cache's */
	bool is_relied_on; /* by other entries, as an ancestor or a row type */
	bool is_suspect;   /* listed as perhaps dropped */
	bool introduced;   /* since it was built */
	MemoryContext context;
	CapturedTable table; /* in context; rules is NULL if it is not captured */
	StringInfo told;	 /* the last description sent, or NULL */
	slist_node suspect;
} Entry;

typedef struct TableCache
{
	MemoryContext context;
	MemoryContextCallback on_delete;
	Output *output;
	const ReorderBufferTXN *txn;
	const RuleSet *rules;
	const RuleSet *protection; /* the same as the commit view has them; may be NULL */
	MemoryContext protection_context;
	uint64 protection_generation;
	HTAB *entries;
	uint64 generation;
	slist_head suspects;
	List *provisional; /* of OIDs */
	List *gone;		   /* of OIDs that the replicat is yet to hear of */
} TableCache;

#define STALE 0

static TableCache *cache;

static void
invalidate_table(Datum arg, Oid relid)
{
	Entry *entry;

	if (cache == NULL)
		return;
	entry = hash_search(cache->entries, &relid, HASH_FIND, NULL);
	if (!OidIsValid(relid) || (entry && entry->is_relied_on))
		cache->generation++;
	if (entry == NULL)
		return;
	entry->generation = STALE;
	if (!entry->is_suspect)
		slist_push_head(&cache->suspects, &entry->suspect);
	entry->is_suspect = true;
}

static void
invalidate_all(Datum arg, int cacheid, uint32 hash)
{
	invalidate_table(arg, InvalidOid);
}

static void
forget_cache(void *deleted)
{
	if (cache == deleted)
		cache = NULL;
}

void
tables_init(void)
{
	CacheRegisterRelcacheCallback(invalidate_table, 0);
	CacheRegisterSyscacheCallback(NAMESPACEOID, invalidate_all, 0);
	CacheRegisterSyscacheCallback(CONSTROID, invalidate_all, 0);
	CacheRegisterSyscacheCallback(PROCOID, invalidate_all, 0);
}

void
tables_create(Output *output)
{
	HASHCTL control = {
		.keysize = sizeof(Oid), .entrysize = sizeof(Entry), .hcxt = CurrentMemoryContext};
	TableCache *fresh = palloc0(sizeof(TableCache));

	fresh->context = CurrentMemoryContext;
	fresh->output = output;
	fresh->generation = STALE + 1;
	fresh->protection_generation = PG_UINT64_MAX;
	fresh->protection_context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate protection", ALLOCSET_SMALL_SIZES);
	fresh->entries =
		hash_create("ddlgate sent tables", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	fresh->on_delete = (MemoryContextCallback){.func = forget_cache, .arg = fresh};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &fresh->on_delete);
	cache = fresh;
}

static void
remember_oid(List **list, Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(cache->context);

	*list = lappend_oid(*list, relid);
	MemoryContextSwitchTo(caller);
}

static void
forget_told(Entry *entry)
{
	if (entry->told == NULL)
		return;
	pfree(entry->told->data);
	pfree(entry->told);
}

static void
remove_dropped(void)
{
	while (!slist_is_empty(&cache->suspects))
	{
		Entry *entry = slist_container(Entry, suspect, slist_pop_head_node(&cache->suspects));
		bool exists = SearchSysCacheExists1(RELOID, ObjectIdGetDatum(entry->relid));

		entry->is_suspect = false;
		if (exists)
			continue;
		if (entry->told)
			remember_oid(&cache->gone, entry->relid);
		forget_told(entry);
		if (entry->context)
			MemoryContextDelete(entry->context);
		hash_search(cache->entries, &entry->relid, HASH_REMOVE, NULL);
	}
}

void
tables_begin(const ReorderBufferTXN *txn, const RuleSet *rules, bool rules_changed)
{
	cache->txn = txn;
	cache->rules = rules;
	if (rules_changed)
		cache->generation++;
	remove_dropped();
}

void
tables_use_rules(const RuleSet *rules)
{
	cache->rules = rules;
	cache->generation++;
}

void
tables_recheck(void)
{
	if (!rbtxn_has_catalog_changes(cache->txn))
		return;
	foreach_oid (relid, cache->provisional)
		invalidate_table(0, relid);
	list_free(cache->provisional);
	cache->provisional = NIL;
}

static Entry *
enter(Oid relid)
{
	bool found;
	Entry *entry = hash_search(cache->entries, &relid, HASH_ENTER, &found);

	if (!found)
		*entry = (Entry){.relid = relid};
	return entry;
}

/* SET LOGGED fills a permanent heap for a table that is still unlogged. */
static bool
may_capture(Relation relation, Oid table)
{
	return table_can_be_captured(table) || (table != RelationGetRelid(relation) &&
											get_rel_persistence(table) == RELPERSISTENCE_UNLOGGED);
}

/*
 * A table has the names that the commit view sees, which may be newer than the transaction's rules.
 * Protection follows a rename in the rename's own transaction, so it is read in that view too.
 */
static void
refresh_protection(void)
{
	MemoryContext caller;

	if (cache->protection_generation == catalog_generation())
		return;
	cache->protection_generation = catalog_generation();
	cache->generation++;
	MemoryContextReset(cache->protection_context);
	caller = MemoryContextSwitchTo(cache->protection_context);
	cache->protection = catalog_installed() ? rule_store_load(cache->rules->process) : NULL;
	MemoryContextSwitchTo(caller);
}

static const TableRules *
choose_rules(Oid relid)
{
	TableRules *rules = protection_of(cache->rules, relid);
	TableRules *latest;

	if (cache->protection == NULL ||
		!(cache->protection->options.protects || cache->protection->options.prunes))
		return rules;
	latest = protection_of(cache->protection, relid);
	if (cache->protection->options.prunes &&
		rules_exclude(cache->protection, ddl_source_table(relid)))
		return NULL;
	return latest != NULL && rows_are_partial(latest) ? latest : rules;
}

static void
rely_on_ancestors(Oid relid)
{
	foreach_oid (parent, protection_parents(relid))
	{
		enter(parent)->is_relied_on = true;
		rely_on_ancestors(parent);
	}
}

static void
judge(CapturedTable *table, Relation relation, Oid relid)
{
	Sending *sending;
	ListCell *cell;

	rely_on_ancestors(relid);
	table->rules = choose_rules(relid);
	if (table->rules == NULL)
		return;
	for_each_from (cell, type_parts(relation->rd_rel->reltype), 1)
		if (OidIsValid(get_typ_typrelid(lfirst_oid(cell))))
			enter(get_typ_typrelid(lfirst_oid(cell)))->is_relied_on = true;
	table->sending = sending = sending_create(relation, ddl_source_table(relid), table->rules);
	if (cache->output->format.version < WIRE_VERSION_WITH_FIELDS)
		wire_description_without_fields(sending->description);
}

static void
build(Entry *entry, Relation relation)
{
	Oid rewritten = relation->rd_rel->relrewrite;
	Oid relid = OidIsValid(rewritten) ? rewritten : entry->relid;
	bool of_extension = OidIsValid(getExtensionOfObject(RelationRelationId, relid));
	MemoryContext caller;

	if (entry->context)
		MemoryContextDelete(entry->context);
	entry->context =
		AllocSetContextCreate(cache->context, "ddlgate sent table", ALLOCSET_SMALL_SIZES);
	entry->table = (CapturedTable){.of_extension = of_extension};
	entry->introduced = false;
	entry->generation = cache->generation;
	caller = MemoryContextSwitchTo(entry->context);
	if (may_capture(relation, relid))
		judge(&entry->table, relation, relid);
	MemoryContextSwitchTo(caller);
	if (of_extension)
		remember_oid(&cache->provisional, entry->relid);
}

const CapturedTable *
tables_find(Relation relation)
{
	Entry *entry = enter(RelationGetRelid(relation));

	refresh_protection();
	if (entry->generation != cache->generation)
		build(entry, relation);
	return entry->table.rules ? &entry->table : NULL;
}

static void
tell_gone(void)
{
	foreach_oid (relid, cache->gone)
		output_add(cache->output, &(WireMessage){.kind = WIRE_TABLE_GONE, .gone = relid});
	list_free(cache->gone);
	cache->gone = NIL;
}

void
tables_introduce(const CapturedTable *table)
{
	Entry *entry = (Entry *) ((const char *) table - offsetof(Entry, table));
	MemoryContext caller;
	StringInfo description;

	if (entry->introduced)
		return;
	entry->introduced = true;
	tell_gone();
	caller = MemoryContextSwitchTo(cache->context);
	description = makeStringInfo();
	MemoryContextSwitchTo(caller);
	wire_put_description(description, table->sending->description);

	/* Most invalidations, such as those of VACUUM, change nothing that the replicat knows. */
	if (entry->told == NULL || entry->told->len != description->len ||
		memcmp(entry->told->data, description->data, description->len) != 0)
		output_add(cache->output,
				   &(WireMessage){.kind = WIRE_TABLE, .table = table->sending->description});
	forget_told(entry);
	entry->told = description;
}
