/*
 * lookup.c
 *		Finding an object by its name, straight from the catalog caches.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "commands/policy.h"
#include "commands/trigger.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "rewrite/rewriteSupport.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "ddl/literal.h"
#include "ddl/lookup.h"

/* Every catalog that is read by name here has its OID first. */
#define OID_COLUMN 1

/* The caches that are keyed by name and schema. */
static const int name_caches[NAME_KINDS] = {
	[NAME_RELATION] = RELNAMENSP,
	[NAME_TYPE] = TYPENAMENSP,
	[NAME_CONVERSION] = CONNAMENSP,
	[NAME_STATISTICS] = STATEXTNAMENSP,
	[NAME_TS_PARSER] = TSPARSERNAMENSP,
	[NAME_TS_TEMPLATE] = TSTEMPLATENAMENSP,
	[NAME_TS_DICTIONARY] = TSDICTNAMENSP,
	[NAME_TS_CONFIG] = TSCONFIGNAMENSP,
	[NAME_INDEX] = RELNAMENSP,
};

Oid
lookup_schema(const char *name)
{
	Oid temporary;
	Oid toast;

	if (!name)
		return InvalidOid;
	if (strcmp(name, TEMP_SCHEMA) != 0)
		return get_namespace_oid(name, true);
	GetTempNamespaceState(&temporary, &toast);
	return temporary;
}

const char *
schema_name(Oid schema)
{
	return isAnyTempNamespace(schema) ? TEMP_SCHEMA : get_namespace_name(schema);
}

static Oid
find_named(NameKind kind, Oid schema, const char *name)
{
	return GetSysCacheOid2(name_caches[kind], OID_COLUMN, CStringGetDatum(name),
						   ObjectIdGetDatum(schema));
}

/* Finds the relation or type that a list of names begins with. */
static Oid
find_listed(NameKind kind, const List *names, int parts, const List *path)
{
	const char *name = strVal(list_nth(names, parts - 1));
	Oid found = InvalidOid;

	if (parts > 1)
		return find_named(kind, lookup_schema(strVal(list_nth(names, parts - 2))), name);
	for (int i = 0; i < list_length(path) && !OidIsValid(found); i++)
		found = find_named(kind, list_nth_oid(path, i), name);
	return found;
}

/* InvalidOid if there is no such type, or for the missing operand of a prefix operator. */
static Oid
find_type(const TypeName *type, const List *path)
{
	Oid found;
	AttrNumber column;

	if (!type)
		return InvalidOid;
	if (type->pct_type)
	{
		found = find_listed(NAME_RELATION, type->names, list_length(type->names) - 1, path);
		column = get_attnum(found, strVal(llast(type->names)));
		return column == InvalidAttrNumber ? InvalidOid : get_atttype(found, column);
	}
	found = find_listed(NAME_TYPE, type->names, list_length(type->names), path);
	return type->arrayBounds ? get_array_type(found) : found;
}

static bool
types_match(const List *written, const Oid *types, int count, const List *path)
{
	if (list_length(written) != count)
		return false;
	for (int i = 0; i < count; i++)
	{
		const TypeName *type = list_nth(written, i);

		if (find_type(type, path) != types[i] || (type && !OidIsValid(types[i])))
			return false;
	}
	return true;
}

/* A procedure may be named with its output arguments. */
static bool
has_signature(HeapTuple tuple, const List *written, const List *path)
{
	Form_pg_proc routine = (Form_pg_proc) GETSTRUCT(tuple);
	Oid *types;
	char **names;
	char *modes;
	int count;

	if (types_match(written, routine->proargtypes.values, routine->pronargs, path))
		return true;
	if (routine->prokind != PROKIND_PROCEDURE)
		return false;
	count = get_func_arg_info(tuple, &types, &names, &modes);
	return types_match(written, types, count, path);
}

static bool
routine_fits(const NameSlot *slot, HeapTuple tuple, Oid schema, const List *path)
{
	Form_pg_proc routine = (Form_pg_proc) GETSTRUCT(tuple);

	if (routine->pronamespace != schema)
		return false;
	if (path && slot->signature && !slot->signature->args_unspecified)
		return has_signature(tuple, slot->signature->objargs, path);
	return slot->arity == ANY_ARITY ||
		   (slot->arity >= routine->pronargs - routine->pronargdefaults &&
			(slot->arity <= routine->pronargs || OidIsValid(routine->provariadic)));
}

static bool
operator_fits(const NameSlot *slot, HeapTuple tuple, Oid schema, const List *path)
{
	Form_pg_operator form = (Form_pg_operator) GETSTRUCT(tuple);
	Oid types[] = {form->oprleft, form->oprright};

	return form->oprnamespace == schema &&
		   (!path || !slot->signature ||
			types_match(slot->signature->objargs, types, lengthof(types), path));
}

static Oid
find_overloaded(const NameSlot *slot, Oid schema, const char *name, const List *path)
{
	bool is_routine = slot->kind == NAME_FUNCTION;
	CatCList *namesakes =
		SearchSysCacheList1(is_routine ? PROCNAMEARGSNSP : OPERNAMENSP, CStringGetDatum(name));
	Oid found = InvalidOid;

	for (int i = 0; i < namesakes->n_members && !OidIsValid(found); i++)
	{
		HeapTuple tuple = &namesakes->members[i]->tuple;

		if ((is_routine ? routine_fits : operator_fits)(slot, tuple, schema, path))
			found = *(Oid *) GETSTRUCT(tuple);
	}
	ReleaseSysCacheList(namesakes);
	return found;
}

static Oid
find_of_method(NameKind kind, Oid method, Oid schema, const char *name)
{
	return GetSysCacheOid3(kind == NAME_OPCLASS ? CLAAMNAMENSP : OPFAMILYAMNAMENSP, OID_COLUMN,
						   ObjectIdGetDatum(method), CStringGetDatum(name),
						   ObjectIdGetDatum(schema));
}

static Oid
find_operator_class(const NameSlot *slot, Oid schema, const char *name)
{
	Oid found;

	if (slot->method)
		return find_of_method(slot->kind, get_am_oid(slot->method, true), schema, name);
	found = find_of_method(slot->kind, BTREE_AM_OID, schema, name);
	return OidIsValid(found) ? found : find_of_method(slot->kind, HASH_AM_OID, schema, name);
}

static Oid
find_collation(Oid schema, const char *name, int encoding)
{
	return GetSysCacheOid3(COLLNAMEENCNSP, OID_COLUMN, CStringGetDatum(name),
						   Int32GetDatum(encoding), ObjectIdGetDatum(schema));
}

Oid
lookup_object(const NameSlot *slot, Oid schema, const char *name, const List *path)
{
	Oid found;

	if (!OidIsValid(schema))
		return InvalidOid;
	switch (slot->kind)
	{
		case NAME_FUNCTION:
		case NAME_OPERATOR:
			/* The server never finds a temporary routine or operator by an unqualified name. */
			if (!slot->schema && isTempNamespace(schema))
				return InvalidOid;
			return find_overloaded(slot, schema, name, path);
		case NAME_OPCLASS:
		case NAME_OPFAMILY:
			return find_operator_class(slot, schema, name);
		case NAME_COLLATION:
			found = find_collation(schema, name, GetDatabaseEncoding());
			return OidIsValid(found) ? found : find_collation(schema, name, -1);
		default:
			return find_named(slot->kind, schema, name);
	}
}

Oid
lookup_first_schema(const NameSlot *slot, const List *path)
{
	for (int i = 0; i < list_length(path); i++)
		if (OidIsValid(lookup_object(slot, list_nth_oid(path, i), slot->name, path)))
			return list_nth_oid(path, i);
	return InvalidOid;
}

Oid
lookup_member(NameKind kind, NameKind owner_kind, Oid owner, const char *name)
{
	if (!OidIsValid(owner))
		return InvalidOid;
	if (owner_kind == NAME_TYPE)
		return get_domain_constraint_oid(owner, name, true);
	switch (kind)
	{
		case NAME_TRIGGER:
			return get_trigger_oid(owner, name, true);
		case NAME_CONSTRAINT:
			return get_relation_constraint_oid(owner, name, true);
		case NAME_POLICY:
			return get_relation_policy_oid(owner, name, true);
		case NAME_RULE:
			return get_rewrite_oid(owner, name, true);
		default:
			elog(ERROR, "unrecognized kind of member: %d", (int) kind);
	}
}

Oid
lookup_owning_table(Oid relid)
{
	char relkind = get_rel_relkind(relid);
	Oid table;
	int32 column;

	if (relkind == RELKIND_INDEX || relkind == RELKIND_PARTITIONED_INDEX)
		return IndexGetRelation(relid, true);
	if (relkind == RELKIND_SEQUENCE &&
		(sequenceIsOwned(relid, DEPENDENCY_AUTO, &table, &column) ||
		 sequenceIsOwned(relid, DEPENDENCY_INTERNAL, &table, &column)))
		return table;
	return InvalidOid;
}

const char *
lookup_extension_schema(const char *extension)
{
	Oid id = get_extension_oid(extension, true);
	Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
	HeapTuple tuple = get_catalog_object_by_oid(catalog, OID_COLUMN, id);

	table_close(catalog, AccessShareLock);
	return tuple ? schema_name(((Form_pg_extension) GETSTRUCT(tuple))->extnamespace) : NULL;
}

const char *
lookup_type_name(Oid type, const char *schema)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	const char *name = NULL;

	if (!HeapTupleIsValid(tuple))
		return NULL;
	if (((Form_pg_type) GETSTRUCT(tuple))->typnamespace == lookup_schema(schema))
		name = pstrdup(NameStr(((Form_pg_type) GETSTRUCT(tuple))->typname));
	ReleaseSysCache(tuple);
	return name;
}

static List *
note_literal_types(List *known, const oidvector *types)
{
	for (int i = 0; i < types->dim1; i++)
	{
		if (!literal_type_exists(types->values[i]))
			continue;
		while (list_length(known) <= i)
			known = lappend_oid(known, InvalidOid);
		lfirst_oid(list_nth_cell(known, i)) = types->values[i];
	}
	return known;
}

List *
lookup_literal_types(const NameSlot *slot, Oid schema, List *known)
{
	CatCList *namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(slot->name));

	for (int i = 0; i < namesakes->n_members; i++)
	{
		HeapTuple tuple = &namesakes->members[i]->tuple;

		if (routine_fits(slot, tuple, schema, NIL))
			known = note_literal_types(known, &((Form_pg_proc) GETSTRUCT(tuple))->proargtypes);
	}
	ReleaseSysCacheList(namesakes);
	return known;
}
