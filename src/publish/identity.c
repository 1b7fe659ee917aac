/*
 * identity.c
 *		REPLICA IDENTITY FULL for captured tables that have no usable key.
 *
 * An update or delete of such a table would log nothing to find the row by.  The identity that it
 * had is kept in ddlgate.forced_identity and put back as soon as it will do, because FULL costs
 * WAL and breaks publications with column lists.  All this happens inside any role's statements,
 * so it writes the catalogs directly.
 *
 * FULL in place of DEFAULT stays on the source.  An identity that the owner chose has reached the
 * target too, so overriding it and putting it back are both published, and a load copies the FULL.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "protect/logging.h"
#include "protect/protection.h"
#include "publish/captured.h"
#include "publish/identity.h"
#include "publish/publish.h"
#include "publish/stamping.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "util/catalog_rows.h"
#include "util/table_locks.h"

#define Anum_forced_relation 1
#define Anum_forced_previous 2
#define Natts_forced 2

#define NOT_FORCED '\0'

/*
 * The identity that the table had before, or NOT_FORCED.  An MVCC snapshot would take predicate
 * locks, which could fail the user's serializable transaction.
 */
static char
recall(Oid relid, bool forget)
{
	Relation forced = table_open(catalog_table("forced_identity"), RowExclusiveLock);
	char previous = NOT_FORCED;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	bool isnull;

	ScanKeyInit(&key, Anum_forced_relation, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(forced, RelationGetReplicaIndex(forced),
							  OidIsValid(RelationGetReplicaIndex(forced)), SnapshotSelf, 1, &key);
	if ((tuple = systable_getnext(scan)) != NULL)
	{
		previous = DatumGetChar(
			heap_getattr(tuple, Anum_forced_previous, RelationGetDescr(forced), &isnull));
		if (forget)
			CatalogTupleDelete(forced, &tuple->t_self);
	}
	systable_endscan(scan);
	table_close(forced, RowExclusiveLock);
	if (forget && previous != NOT_FORCED)
		CommandCounterIncrement();
	return previous;
}

void
identity_forget(Oid relid)
{
	(void) recall(relid, true);
}

static void
remember(Oid relid, char previous)
{
	Datum values[Natts_forced] = {ObjectIdGetDatum(relid), CharGetDatum(previous)};
	bool nulls[Natts_forced] = {false};
	Relation forced;

	identity_forget(relid);
	forced = table_open(catalog_table("forced_identity"), RowExclusiveLock);
	CatalogTupleInsert(forced, heap_form_tuple(RelationGetDescr(forced), values, nulls));
	table_close(forced, RowExclusiveLock);
}

void
identity_set(Oid relid, char identity)
{
	Relation pg_class = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple tuple;

	catalog_refresh_relation(relid);
	tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	((Form_pg_class) GETSTRUCT(tuple))->relreplident = identity;
	CatalogTupleUpdate(pg_class, &tuple->t_self, tuple);
	table_close(pg_class, RowExclusiveLock);
	CommandCounterIncrement();
}

/* The columns that would be logged under an identity; NULL if it gives the table no key. */
static Bitmapset *
key_columns(Oid relid, char identity)
{
	Bitmapset *columns = NULL;

	foreach_ptr (HeapTupleData, row,
				 catalog_rows(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, relid))
	{
		Form_pg_index index = (Form_pg_index) GETSTRUCT(row);

		if (index->indisvalid && index->indimmediate &&
			((identity == REPLICA_IDENTITY_DEFAULT && index->indisprimary) ||
			 (identity == REPLICA_IDENTITY_INDEX && index->indisreplident)))
			for (int i = 0; i < index->indnkeyatts; i++)
				columns = bms_add_member(columns, index->indkey.values[i]);
	}
	return columns;
}

static bool
key_suffices(Oid relid, const Bitmapset *key, List *keycols)
{
	foreach_ptr (const char, name, keycols)
	{
		AttrNumber column = get_attnum(relid, name);

		if (column > 0 && !bms_is_member(column, key))
			return false;
	}
	return key != NULL;
}

/* A row that an update brings into a filter must come with the TOAST values that it left alone. */
static bool
rules_need_more(Oid relid, const Bitmapset *key, const TableRules *rules)
{
	for (int column = -1; (column = bms_next_member(key, column)) >= 0;)
		if (rows_hide(rules, get_attname(relid, (AttrNumber) column, false)))
			return true;
	foreach_ptr (const RowFilter, filter, rules->filters)
		if (term_calls(filter->term, "RANGE") &&
			!bms_is_subset(key_columns(relid, REPLICA_IDENTITY_DEFAULT), key))
			return true;
	if (rules->filters != NIL &&
		(!key_suffices(relid, key, rows_filtered_by(rules)) ||
		 OidIsValid(GetSysCacheOid1(RELOID, Anum_pg_class_reltoastrelid, ObjectIdGetDatum(relid)))))
		return true;
	return rows_map_needs_whole(rules) || rules->befores || rules->autocdr ||
		   (rules->tokens != NIL && !key_suffices(relid, key, rows_read(rules)));
}

/* Whether some extract sends updates or deletes that this identity could not place. */
static bool
needs_full(Oid relid, char identity)
{
	List *extracts = rule_store_extracts();
	SourceTable *name;
	Bitmapset *key;

	if (extracts == NIL || get_rel_relkind(relid) != RELKIND_RELATION)
		return false;
	name = ddl_source_table(relid);
	key = key_columns(relid, identity);
	foreach_ptr (const RuleSet, extract, extracts)
	{
		const TableRules *rules = protection_of(extract, relid);

		if (rules && (rules->updates || rules->deletes) &&
			(!key_suffices(relid, key, rules->keycols) || rules_need_more(relid, key, rules) ||
			 logging_requested(name) == LOGGING_WHOLE_ROWS))
			return table_can_be_captured(relid);
	}
	return false;
}

/*
 * The identity that the table should have; *current is the one that it has.  This takes no lock,
 * since one that the user's statement did not take could deadlock it.
 */
static char
wanted_identity(Oid relid, char *current)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	char wanted;

	if (!HeapTupleIsValid(tuple))
	{
		identity_forget(relid);
		return *current = NOT_FORCED;
	}
	*current = ((Form_pg_class) GETSTRUCT(tuple))->relreplident;
	ReleaseSysCache(tuple);
	wanted = *current;
	if (*current == REPLICA_IDENTITY_FULL)
		wanted = recall(relid, false);
	if (wanted == NOT_FORCED || needs_full(relid, wanted))
		wanted = REPLICA_IDENTITY_FULL;
	return wanted;
}

/* The clause that chooses an identity.  USING INDEX whose index is gone is dumped as DEFAULT. */
static const char *
identity_clause(Oid relid, char identity)
{
	Relation table;
	Oid index;

	if (identity != REPLICA_IDENTITY_INDEX)
		return identity == REPLICA_IDENTITY_FULL ? "FULL" : "NOTHING";
	table = table_open(relid, NoLock);
	index = RelationGetReplicaIndex(table);
	table_close(table, NoLock);
	return OidIsValid(index) ? psprintf("USING INDEX %s", quote_identifier(get_rel_name(index)))
							 : "DEFAULT";
}

static void
review_locked(Oid relid)
{
	char current;
	char wanted = wanted_identity(relid, &current);

	if (wanted == current)
		return;

	if (wanted == REPLICA_IDENTITY_FULL)
	{
		bool has_key = key_columns(relid, current) != NULL;

		remember(relid, current);
		ereport(NOTICE,
				errmsg("ddlgate set REPLICA IDENTITY FULL on table \"%s.%s\"",
					   get_namespace_name(get_rel_namespace(relid)), get_rel_name(relid)),
				has_key ? errdetail("The rules need old values that its key does not hold.")
						: errdetail("The table is captured and has no usable key."),
				has_key ? 0 : errhint("A primary key makes its updates cheaper, and undoes this."));
	}
	else
		identity_forget(relid);
	identity_set(relid, wanted);

	/* A table that has just come into capture, or left it, need not be on the target. */
	if (current != REPLICA_IDENTITY_DEFAULT && wanted != REPLICA_IDENTITY_DEFAULT)
		publish_composed(
			psprintf("ALTER TABLE ONLY %s REPLICA IDENTITY %s",
					 quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
												get_rel_name(relid)),
					 identity_clause(relid, wanted)),
			relid, true);
}

void
identity_review(const List *tables)
{
	List *wrong = NIL;
	char current;

	foreach_oid (relid, tables)
	{
		char wanted = wanted_identity(relid, &current);

		if (wanted != current || stamping_is_amiss(relid))
			wrong = lappend_oid(wrong, relid);
	}

	/* Wait for those who are writing under the old identities, and look again. */
	lock_tables_giving_way(wrong, ShareRowExclusiveLock);
	foreach_oid (relid, wrong)
	{
		review_locked(relid);
		stamping_review(relid);
	}
}

void
identity_review_all(void)
{
	List *tables = NIL;
	Relation pg_class;
	SysScanDesc scan;
	HeapTuple tuple;

	CommandCounterIncrement();
	pg_class = table_open(RelationRelationId, AccessShareLock);
	scan = systable_beginscan(pg_class, InvalidOid, false, NULL, 0, NULL);
	while ((tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

		if (class->relkind == RELKIND_RELATION && class->oid >= FirstNormalObjectId &&
			class->relpersistence != RELPERSISTENCE_TEMP)
			tables = lappend_oid(tables, class->oid);
	}
	systable_endscan(scan);
	table_close(pg_class, AccessShareLock);

	list_sort(tables, list_oid_cmp);
	identity_review(tables);
}
