/*
 * source_verify_sent.c
 *		Whether DDL can have changed the text of a definition that this transaction has sent.
 *
 * pg_dump reads the catalogs under the snapshot, and so does the judging.  But pg_get_indexdef(),
 * format_type() and their kin read the latest catalogs.  Listed here is what they take from those:
 * names, and the bodies of triggers, rules and routines.  Defaults, policies, bounds, constraints
 * and sequences come from the snapshot, so only the names in them can be wrong.
 *
 * pg_dump may have seen any version of a row since the snapshot, as when a name is changed and
 * changed back.  The snapshot keeps all of them from being vacuumed, so all are compared.  A change
 * counts if it is to a relation that is wanted, or if a sent text has one of the object's names.
 * An object that is gone may be printed as its OID, so that is one of its names.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "serve/answer.h"
#include "serve/as_of.h"
#include "serve/drift.h"
#include "serve/sent.h"

/* Every catalog here is indexed by its first column: an OID, or pg_attribute's relation. */
#define KEY_COLUMN 1

typedef struct Printed
{
	Oid catalog;
	Oid index;
	const char *kind;
	AttrNumber name;
	AttrNumber schema;	   /* 0 if it is in none */
	AttrNumber relation;   /* that it is a part of, or 0 */
	AttrNumber others[14]; /* that are printed from the latest version; ends with 0 */
} Printed;

static const Printed printed[] = {
	{RelationRelationId,
	 ClassOidIndexId,
	 "relation",
	 Anum_pg_class_relname,
	 Anum_pg_class_relnamespace,
	 Anum_pg_class_oid,
	 {Anum_pg_class_relkind}},
	{AttributeRelationId,
	 AttributeRelidNumIndexId,
	 "column",
	 Anum_pg_attribute_attname,
	 0,
	 Anum_pg_attribute_attrelid,
	 {Anum_pg_attribute_atttypid, Anum_pg_attribute_atttypmod, Anum_pg_attribute_attcollation}},
	{AuthIdRelationId, AuthIdOidIndexId, "role", Anum_pg_authid_rolname},
	{CollationRelationId, CollationOidIndexId, "collation", Anum_pg_collation_collname,
	 Anum_pg_collation_collnamespace},
	{EnumRelationId, EnumOidIndexId, "enum label", Anum_pg_enum_enumlabel},
	{NamespaceRelationId, NamespaceOidIndexId, "schema", Anum_pg_namespace_nspname},
	{OperatorClassRelationId, OpclassOidIndexId, "operator class", Anum_pg_opclass_opcname,
	 Anum_pg_opclass_opcnamespace},
	{OperatorRelationId, OperatorOidIndexId, "operator", Anum_pg_operator_oprname,
	 Anum_pg_operator_oprnamespace},
	{ProcedureRelationId,
	 ProcedureOidIndexId,
	 "routine",
	 Anum_pg_proc_proname,
	 Anum_pg_proc_pronamespace,
	 0,
	 {Anum_pg_proc_provariadic, Anum_pg_proc_prorettype, Anum_pg_proc_proallargtypes,
	  Anum_pg_proc_proargmodes, Anum_pg_proc_proargnames, Anum_pg_proc_proargdefaults,
	  Anum_pg_proc_prosqlbody}},
	{RewriteRelationId,
	 RewriteOidIndexId,
	 "rule",
	 Anum_pg_rewrite_rulename,
	 0,
	 Anum_pg_rewrite_ev_class,
	 {Anum_pg_rewrite_ev_type, Anum_pg_rewrite_is_instead, Anum_pg_rewrite_ev_qual,
	  Anum_pg_rewrite_ev_action}},
	{StatisticExtRelationId, StatisticExtOidIndexId, "statistics object",
	 Anum_pg_statistic_ext_stxname, Anum_pg_statistic_ext_stxnamespace,
	 Anum_pg_statistic_ext_stxrelid},
	{TriggerRelationId,
	 TriggerOidIndexId,
	 "trigger",
	 Anum_pg_trigger_tgname,
	 0,
	 Anum_pg_trigger_tgrelid,
	 {Anum_pg_trigger_tgfoid, Anum_pg_trigger_tgtype, Anum_pg_trigger_tgconstrrelid,
	  Anum_pg_trigger_tgconstraint, Anum_pg_trigger_tgdeferrable, Anum_pg_trigger_tginitdeferred,
	  Anum_pg_trigger_tgattr, Anum_pg_trigger_tgargs, Anum_pg_trigger_tgqual,
	  Anum_pg_trigger_tgoldtable, Anum_pg_trigger_tgnewtable}},
	{TSConfigRelationId, TSConfigOidIndexId, "text search configuration", Anum_pg_ts_config_cfgname,
	 Anum_pg_ts_config_cfgnamespace},
	{TSDictionaryRelationId, TSDictionaryOidIndexId, "text search dictionary",
	 Anum_pg_ts_dict_dictname, Anum_pg_ts_dict_dictnamespace},
	{TypeRelationId,
	 TypeOidIndexId,
	 "type",
	 Anum_pg_type_typname,
	 Anum_pg_type_typnamespace,
	 0,
	 {Anum_pg_type_typmodout}},
};

typedef struct Check
{
	const Printed *printed;
	List *stale; /* of HeapTuple */
	Snapshot then;
	Snapshot now;
	bool any_counts;
	Relation catalog;
} Check;

/* Of a column that is never null. */
static Datum
value_of(const Check *check, HeapTuple row, AttrNumber column)
{
	bool isnull;

	return heap_getattr(row, column, RelationGetDescr(check->catalog), &isnull);
}

static Oid
oid_of(const Check *check, HeapTuple row, AttrNumber column)
{
	return column ? DatumGetObjectId(value_of(check, row, column)) : InvalidOid;
}

static const char *
name_of(const Check *check, HeapTuple row)
{
	return NameStr(*DatumGetName(value_of(check, row, check->printed->name)));
}

/*
 * The rows with that key that have been committed since the snapshot.  A column number narrows
 * those of pg_attribute, unless it is 0.  *remains tells whether one of them is current.
 */
static List *
later_versions(const Check *check, Relation catalog, Oid index, Oid id, AttrNumber column,
			   bool *remains)
{
	ScanKeyData keys[2];
	SysScanDesc scan;
	List *versions = NIL;
	HeapTuple row;

	ScanKeyInit(&keys[0], KEY_COLUMN, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(id));
	ScanKeyInit(&keys[1], Anum_pg_attribute_attnum, BTEqualStrategyNumber, F_INT2EQ,
				Int16GetDatum(column));
	scan = systable_beginscan(catalog, index, true, SnapshotAny, column ? 2 : 1, keys);
	*remains = false;
	while ((row = systable_getnext(scan)) != NULL)
	{
		TransactionId maker = HeapTupleHeaderGetXmin(row->t_data);

		if (!XidInMVCCSnapshot(maker, check->then) || !TransactionIdDidCommit(maker))
			continue;
		versions = lappend(versions, heap_copytuple(row));
		*remains |= table_tuple_satisfies_snapshot(catalog, scan->slot, check->now);
	}
	systable_endscan(scan);
	return versions;
}

static bool
differ_in(const Check *check, HeapTuple one, HeapTuple other, AttrNumber column)
{
	TupleDesc columns = RelationGetDescr(check->catalog);
	Form_pg_attribute type = TupleDescAttr(columns, column - 1);
	bool nulls[2];
	Datum first = heap_getattr(one, column, columns, &nulls[0]);
	Datum second = heap_getattr(other, column, columns, &nulls[1]);

	if (nulls[0] || nulls[1])
		return nulls[0] != nulls[1];
	return !datum_image_eq(first, second, type->attbyval, type->attlen);
}

static bool
is_index(char relkind)
{
	return relkind == RELKIND_INDEX || relkind == RELKIND_PARTITIONED_INDEX;
}

static bool
print_alike(const Check *check, HeapTuple row, HeapTuple later)
{
	const Printed *what = check->printed;

	for (const AttrNumber *column = what->others; *column != 0; column++)
		if (differ_in(check, row, later, *column))
			return false;
	if (what->catalog == RelationRelationId &&
		is_index(((Form_pg_class) GETSTRUCT(row))->relkind) &&
		differ_in(check, row, later, Anum_pg_class_reloptions))
		return false;
	return !differ_in(check, row, later, what->name) &&
		   oid_of(check, row, what->schema) == oid_of(check, later, what->schema);
}

/* pg_dump's search_path is empty.  A schema that is newer than the snapshot has no name here. */
static bool
is_mentioned(Oid schema, const char *name)
{
	return sent_mentions(schema == PG_CATALOG_NAMESPACE ? NULL : get_namespace_name(schema), name);
}

/* Whether anything in a catalog, or in any if that is InvalidOid, refers to the object. */
static bool
is_used_by(const Check *check, Oid catalog, Oid id, Oid users)
{
	Relation pg_depend = table_open(DependRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple row;
	bool used = false;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(catalog));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(id));
	scan = systable_beginscan(pg_depend, DependReferenceIndexId, true, check->then, 2, keys);
	while (!used && (row = systable_getnext(scan)) != NULL)
	{
		Form_pg_depend use = (Form_pg_depend) GETSTRUCT(row);

		used = OidIsValid(users) ? use->classid == users : use->deptype == 'n';
	}
	systable_endscan(scan);
	table_close(pg_depend, AccessShareLock);
	return used;
}

/* A value of a row type is printed field by field, with or without the name of the type. */
static bool
row_type_is_used(const Check *check, Oid relid)
{
	Oid type = get_rel_type_id(relid);

	return OidIsValid(type) &&
		   (is_used_by(check, TypeRelationId, type, InvalidOid) ||
			is_used_by(check, TypeRelationId, get_array_type(type), InvalidOid));
}

static bool
relation_counts(const Check *check, Oid relid)
{
	Oid table = is_index(get_rel_relkind(relid)) ? IndexGetRelation(relid, false) : relid;
	Oid schema = get_rel_namespace(table);

	if (schema == PG_TOAST_NAMESPACE || isAnyTempNamespace(schema))
		return false;
	return check->any_counts || sent_covers(table) || is_mentioned(schema, get_rel_name(table));
}

/* versions has the snapshot's own too. */
static bool
change_counts(const Check *check, List *versions)
{
	const Printed *what = check->printed;
	HeapTuple row = linitial(versions);
	Oid relid = oid_of(check, row, what->relation);

	if (what->catalog == TriggerRelationId && ((Form_pg_trigger) GETSTRUCT(row))->tgisinternal)
		return false;
	if (OidIsValid(relid) && relation_counts(check, relid))
		return true;
	if (what->catalog == AttributeRelationId)
		return row_type_is_used(check, relid);
	if (OidIsValid(relid) && what->catalog != RelationRelationId)
		return false;
	if (what->schema && isAnyTempNamespace(oid_of(check, row, what->schema)))
		return false;
	foreach_ptr (HeapTupleData, version, versions)
		if (is_mentioned(oid_of(check, version, what->schema), name_of(check, version)))
			return true;
	return check->any_counts || sent_mentions(NULL, psprintf("%u", oid_of(check, row, KEY_COLUMN)));
}

/* A new column shows in values of the row type, and where a query gives the columns aliases. */
static bool
new_column_counts(const Check *check, Form_pg_class relation)
{
	Relation pg_attribute;
	List *columns;
	bool remains;

	if (row_type_is_used(check, relation->oid))
		return true;
	if (!is_used_by(check, RelationRelationId, relation->oid, RewriteRelationId) &&
		!is_used_by(check, RelationRelationId, relation->oid, PolicyRelationId) &&
		!is_used_by(check, RelationRelationId, relation->oid, ProcedureRelationId))
		return false;
	pg_attribute = table_open(AttributeRelationId, AccessShareLock);
	columns =
		later_versions(check, pg_attribute, AttributeRelidNumIndexId, relation->oid, 0, &remains);
	table_close(pg_attribute, AccessShareLock);
	foreach_ptr (HeapTupleData, row, columns)
	{
		Form_pg_attribute column = (Form_pg_attribute) GETSTRUCT(row);

		if (column->attnum > relation->relnatts && sent_mentions(NULL, NameStr(column->attname)))
			return relation_counts(check, relation->oid);
	}
	return false;
}

static void
check_row(const Check *check, HeapTuple row)
{
	const Printed *what = check->printed;
	bool is_column = what->catalog == AttributeRelationId;
	bool remains;
	List *later =
		later_versions(check, check->catalog, what->index, oid_of(check, row, KEY_COLUMN),
					   is_column ? ((Form_pg_attribute) GETSTRUCT(row))->attnum : 0, &remains);
	bool changed = !remains;
	bool widened = false;

	foreach_ptr (HeapTupleData, version, later)
	{
		changed |= !print_alike(check, row, version);
		widened |= what->catalog == RelationRelationId &&
				   differ_in(check, row, version, Anum_pg_class_relnatts);
	}
	if ((changed && change_counts(check, lcons(row, later))) ||
		(widened && new_column_counts(check, (Form_pg_class) GETSTRUCT(row))))
		drift_report(psprintf("%s \"%s\"", what->kind, name_of(check, row)));
}

static void
check_rows(const void *argument)
{
	Check check = *(const Check *) argument;
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "row", ALLOCSET_DEFAULT_SIZES);

	check.catalog = table_open(check.printed->catalog, AccessShareLock);
	foreach_ptr (HeapTupleData, row, check.stale)
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(context);
		check_row(&check, row);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(context);
	}
	table_close(check.catalog, AccessShareLock);
}

PG_FUNCTION_INFO_V1(ddlgate_source_verify_sent);
Datum
ddlgate_source_verify_sent(PG_FUNCTION_ARGS)
{
	Check check = {.any_counts = PG_GETARG_BOOL(1)};

	answer_begin(fcinfo);
	as_of_require_snapshot("source_verify_sent");
	check.then = RegisterSnapshot(GetTransactionSnapshot());
	for (size_t i = 0; i < lengthof(printed); i++)
	{
		check.printed = &printed[i];
		check.stale = drift_stale_rows(printed[i].catalog);
		check.now = RegisterSnapshot(GetLatestSnapshot());
		if (check.stale != NIL)
			as_of_snapshot(check_rows, &check);
		UnregisterSnapshot(check.now);
	}
	UnregisterSnapshot(check.then);
	if (check.any_counts)
		drift_check_definitions();
	PG_RETURN_VOID();
}
