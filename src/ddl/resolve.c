/*
 * resolve.c
 *		Making the ResolvedNames entry for a name: its schema, and what else the target needs.
 *
 * Which overload a call means depends on the types of its arguments, which only parse analysis
 * knows.  So its entry lists every schema on the path that has one.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_conversion.h"
#include "catalog/pg_event_trigger.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_ts_parser.h"
#include "catalog/pg_ts_template.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "commands/proclang.h"
#include "commands/tablespace.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "ddl/lookup.h"
#include "ddl/resolve.h"
#include "ddl/shape.h"
#include "ddl/words.h"
#include "util/catalog_rows.h"
#include "util/compat.h"

static const Oid catalogs[NAME_KINDS] = {
	[NAME_RELATION] = RelationRelationId,		[NAME_TYPE] = TypeRelationId,
	[NAME_FUNCTION] = ProcedureRelationId,		[NAME_OPERATOR] = OperatorRelationId,
	[NAME_COLLATION] = CollationRelationId,		[NAME_CONVERSION] = ConversionRelationId,
	[NAME_OPCLASS] = OperatorClassRelationId,	[NAME_OPFAMILY] = OperatorFamilyRelationId,
	[NAME_STATISTICS] = StatisticExtRelationId, [NAME_TS_PARSER] = TSParserRelationId,
	[NAME_TS_TEMPLATE] = TSTemplateRelationId,	[NAME_TS_DICTIONARY] = TSDictionaryRelationId,
	[NAME_TS_CONFIG] = TSConfigRelationId,
};

/* An object whose type has no finder here is taken to exist. */
static Oid (*const global_finders[OBJECT_VIEW + 1])(const char *name, bool missing_ok) = {
	[OBJECT_ACCESS_METHOD] = get_am_oid,
	[OBJECT_EVENT_TRIGGER] = get_event_trigger_oid,
	[OBJECT_EXTENSION] = get_extension_oid,
	[OBJECT_FDW] = get_foreign_data_wrapper_oid,
	[OBJECT_FOREIGN_SERVER] = get_foreign_server_oid,
	[OBJECT_LANGUAGE] = get_language_oid,
	[OBJECT_PUBLICATION] = get_publication_oid,
	[OBJECT_ROLE] = get_role_oid,
	[OBJECT_TABLESPACE] = get_tablespace_oid,
};

/* Whether the setting names pg_temp before the first of the schemas that are in effect. */
static bool
temporary_leads(const char *first)
{
	List *written;

	if (!SplitIdentifierString(pstrdup(namespace_search_path), ',', &written))
		return false;
	foreach_ptr (const char, name, written)
	{
		if (strcmp(name, TEMP_SCHEMA) == 0)
			return true;
		if (strcmp(name, "$user") == 0)
			name = GetUserNameFromId(GetUserId(), true);
		if (same_name(name, first))
			return false;
	}
	return false;
}

SearchPath
resolve_search_path(void)
{
	SearchPathMatcher *active = GetSearchPathMatcher(CurrentMemoryContext);
	SearchPath path = {active->schemas};

	foreach_oid (schema, active->schemas)
	{
		const char *name = schema_name(schema);

		if (name && strcmp(name, TEMP_SCHEMA) != 0)
			path.names = lappend(path.names, unconstify(char *, name));
	}
	path.creation = path.names ? linitial(path.names) : NULL;
	if (temporary_leads(path.creation))
		path.creation = TEMP_SCHEMA;
	if (active->addCatalog)
		path.searched = lcons_oid(PG_CATALOG_NAMESPACE, path.searched);
	if (active->addTemp)
		path.searched = lcons_oid(lookup_schema(TEMP_SCHEMA), path.searched);
	return path;
}

static QualifiedName
relation_name(Oid relid)
{
	return (QualifiedName){schema_name(get_rel_namespace(relid)), get_rel_name(relid)};
}

/* InvalidOid unless it is a partition.  It is not locked, so it may be detached as we look. */
static Oid
partition_parent(Oid relid)
{
	List *links = get_rel_relispartition(relid)
					  ? catalog_rows(InheritsRelationId, InheritsRelidSeqnoIndexId,
									 Anum_pg_inherits_inhrelid, relid)
					  : NIL;

	return links ? ((Form_pg_inherits) GETSTRUCT((HeapTuple) linitial(links)))->inhparent
				 : InvalidOid;
}

List *
ddl_partition_ancestors(Oid relid)
{
	List *ancestors = NIL;

	while (OidIsValid(relid = partition_parent(relid)) && !list_member_oid(ancestors, relid))
		ancestors = lappend_oid(ancestors, relid);
	return ancestors;
}

static List *
ancestors_of(Oid relid)
{
	List *ancestors = NIL;

	foreach_oid (ancestor, ddl_partition_ancestors(relid))
	{
		QualifiedName *name = palloc(sizeof(QualifiedName));

		*name = relation_name(ancestor);
		if (name->schema && name->name)
			ancestors = lappend(ancestors, name);
	}
	return ancestors;
}

SourceTable *
ddl_source_table(Oid relid)
{
	SourceTable *table = palloc0(sizeof(SourceTable));

	table->database = get_database_name(MyDatabaseId);
	table->name = relation_name(relid);
	if (!table->name.schema || !table->name.name)
		elog(ERROR, "cache lookup failed for relation %u", relid);
	table->ancestors = ancestors_of(relid);
	return table;
}

static const char *
extension_of(Oid catalog, Oid object)
{
	Oid extension =
		object < FirstNormalObjectId ? InvalidOid : getExtensionOfObject(catalog, object);

	return OidIsValid(extension) ? get_extension_name(extension) : NULL;
}

static void
describe_relation(NameEntry *entry, Oid relid)
{
	char relkind = get_rel_relkind(relid);
	Oid table = lookup_owning_table(relid);

	entry->objtype = ddl_objtype_word(
		relkind == RELKIND_COMPOSITE_TYPE ? OBJECT_TYPE : get_relkind_objtype(relkind));
	if (OidIsValid(table))
		entry->owner = get_rel_name(table);
	if (entry->owner && name_looks_chosen(entry->key.name))
		shape_describe(entry, RelationRelationId, relid);
	entry->ancestors = ancestors_of(entry->owner ? table : relid);
	if (relkind == RELKIND_VIEW)
		entry->extension = extension_of(RelationRelationId, relid);
}

/* A partition's row type is placed as the partition is, and an array type as its element is. */
static void
describe_type(NameEntry *entry, Oid type)
{
	char typtype = get_typtype(type);
	Oid element = get_element_type(type);
	Oid owner = InvalidOid;

	entry->objtype = ddl_objtype_word(typtype == TYPTYPE_DOMAIN ? OBJECT_DOMAIN : OBJECT_TYPE);
	if (type < FirstNormalObjectId)
		return;
	if (OidIsValid(element) && get_array_type(element) == type)
	{
		owner = element;
		entry->shape = SHAPE_ARRAY;
	}
	else if (typtype == TYPTYPE_MULTIRANGE)
	{
		owner = get_multirange_range(type);
		entry->shape = SHAPE_MULTIRANGE;
	}
	if (OidIsValid(owner))
		entry->owner = lookup_type_name(owner, entry->schema);
	entry->ancestors = ancestors_of(get_typ_typrelid(entry->owner ? owner : type));
}

static ObjectType
routine_objtype(Oid routine)
{
	char prokind = get_func_prokind(routine);

	if (prokind == PROKIND_AGGREGATE)
		return OBJECT_AGGREGATE;
	return prokind == PROKIND_PROCEDURE ? OBJECT_PROCEDURE : OBJECT_FUNCTION;
}

/* Statistics whose name the server chose are always in their table's schema. */
static void
describe_statistics(NameEntry *entry, Oid statistics)
{
	Oid table =
		GetSysCacheOid1(STATEXTOID, Anum_pg_statistic_ext_stxrelid, ObjectIdGetDatum(statistics));
	QualifiedName name = relation_name(table);

	entry->temporary = same_name(name.schema, TEMP_SCHEMA);
	if (!same_name(name.schema, entry->schema) || !name_looks_chosen(entry->key.name))
		return;
	entry->owner = name.name;
	shape_describe(entry, StatisticExtRelationId, statistics);
}

static void
describe_object(NameEntry *entry, const NameSlot *slot, Oid object)
{
	if (slot->kind == NAME_RELATION || slot->kind == NAME_INDEX)
	{
		describe_relation(entry, object);
		return;
	}
	if (slot->kind == NAME_TYPE)
		describe_type(entry, object);
	else if (slot->kind == NAME_FUNCTION && slot->signature)
		entry->objtype = ddl_objtype_word(routine_objtype(object));
	else if (slot->kind == NAME_STATISTICS)
		describe_statistics(entry, object);
	entry->extension = extension_of(catalogs[slot->kind], object);
}

static bool
is_overloadable(const NameSlot *slot)
{
	return (slot->kind == NAME_FUNCTION || slot->kind == NAME_OPERATOR) && !slot->signature;
}

/* Searches the schemas, and leaves the entry missing if none has the name. */
static void
search(NameEntry *entry, const NameSlot *slot, const List *schemas, const List *path)
{
	for (int i = 0; i < list_length(schemas) && (entry->missing || is_overloadable(slot)); i++)
	{
		Oid schema = list_nth_oid(schemas, i);
		Oid object = lookup_object(slot, schema, slot->name, path);
		NameEntry *found = entry;

		if (!OidIsValid(object))
			continue;
		if (!entry->missing)
		{
			found = palloc0(sizeof(NameEntry));
			found->key = entry->key;
			entry->overloads = lappend(entry->overloads, found);
		}
		found->missing = false;
		found->schema = schema_name(schema);
		describe_object(found, slot, object);
		if (slot->kind == NAME_FUNCTION && slot->arity > 0)
			entry->literal_types = lookup_literal_types(slot, schema, entry->literal_types);
	}
}

/* A call of one argument that finds no function may be a cast. */
static void
search_cast(NameEntry *entry, const NameSlot *slot, const List *schemas)
{
	NameSlot type = *slot;

	type.kind = NAME_TYPE;
	search(entry, &type, schemas, NIL);
}

static void
resolve_searched(NameEntry *entry, const NameSlot *slot, const SearchPath *path)
{
	const List *schemas = path->searched;

	entry->schema = slot->schema ? slot->schema : path->creation;
	if (slot->schema || slot->creates)
	{
		Oid schema = lookup_schema(entry->schema);

		schemas = list_make1_oid(schema);
		if (isAnyTempNamespace(schema))
			entry->schema = TEMP_SCHEMA;
	}
	/* What CREATE names may exist: under IF NOT EXISTS, and in the initial load. */
	if (!slot->creates || slot->kind == NAME_RELATION)
		search(entry, slot, schemas, path->searched);
	if (entry->missing && slot->kind == NAME_FUNCTION && slot->arity == 1)
		search_cast(entry, slot, schemas);
}

static void
resolve_member(NameEntry *entry, const NameSlot *slot)
{
	const NameSlot *owner = slot->owner;
	Oid schema = lookup_schema(owner->entry->schema);
	Oid member;

	entry->schema = owner->entry->schema;
	if (slot->kind == NAME_INDEX)
	{
		search(entry, slot, list_make1_oid(schema), NIL);
		entry->missing = !same_name(entry->owner, owner->name);
		return;
	}
	member = lookup_member(slot->kind, owner->kind, lookup_object(owner, schema, owner->name, NIL),
						   slot->name);
	entry->missing = !OidIsValid(member);
	if (slot->kind == NAME_CONSTRAINT && !entry->missing && name_looks_chosen(slot->name))
		shape_describe(entry, ConstraintRelationId, member);
}

static void
resolve_global(NameEntry *entry, const NameSlot *slot)
{
	Oid object = InvalidOid;

	if (slot->kind == NAME_SCHEMA)
	{
		object = lookup_schema(slot->name);
		entry->temporary = isAnyTempNamespace(object);
	}
	else if (global_finders[slot->objtype])
		object = global_finders[slot->objtype](slot->name, true);
	entry->missing =
		!OidIsValid(object) && (slot->kind == NAME_SCHEMA || global_finders[slot->objtype]);
	if (slot->objtype == OBJECT_EVENT_TRIGGER)
		entry->extension = extension_of(EventTriggerRelationId, object);
}

NameEntry *
resolve_name(const NameSlot *slot, const NameKey *key, const SearchPath *path)
{
	NameEntry *entry = palloc0(sizeof(NameEntry));

	Assert(!KIND_IS_MEMBER(slot->kind) || slot->owner->entry != NULL);
	entry->key = *key;
	entry->missing = true;
	if (KIND_IS_SEARCHED(slot->kind))
		resolve_searched(entry, slot, path);
	else if (KIND_IS_MEMBER(slot->kind))
		resolve_member(entry, slot);
	else
		resolve_global(entry, slot);
	return entry;
}
