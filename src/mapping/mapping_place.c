/*
 * mapping_place.c
 *		Where each name of a statement lives on the target.
 *
 * by_rules() is the table in docs/mapping.md.  Indexes, triggers, constraints, owned sequences and
 * array types go with what they were made for, and the server may have named them after it.  No
 * record of that is kept: the counterpart is the one of the same name on the target's table, or
 * else, if both names look like the server's, of the same shape.  An extension's objects are
 * wherever the target has installed it.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "ddl/lookup.h"
#include "ddl/shape.h"
#include "mapping/mapping_place.h"
#include "rules/pattern.h"
#include "secrets/secrets.h"

void
mapping_refuse(const Mapper *mapper, QualifiedName from, QualifiedName to, const char *reason,
			   const char *hint)
{
	if (mapper->certain)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot map %s to %s: %s", relation_label(from), relation_label(to), reason),
				errdetail("The statement is: %s", ddl_mask_secrets(mapper->statement->text)),
				errhint("%s", hint));
}

static bool
is_mappable(const Mapper *mapper, const char *schema)
{
	return schema && !mapper->rules->options.ignore_mapping && !schema_is_internal(schema);
}

/* Sets name to its MAP's target, if it has one. */
static bool
by_map(const Mapper *mapper, QualifiedName *name, List *ancestors)
{
	SourceTable table = {mapper->statement->names->database, *name, ancestors};
	const TableRules *line =
		is_mappable(mapper, name->schema) ? rules_for_table(mapper->rules, &table) : NULL;

	if (line)
		*name = line->target;
	return line != NULL;
}

/* Sets schema to its MAPSESSIONSCHEMA target, if it has one. */
static bool
by_session_schema(const Mapper *mapper, const char **schema)
{
	List *maps = mapper->rules->options.session_schemas;

	for (int i = list_length(maps) - 1; i >= 0; i--)
	{
		const SchemaMap *map = list_nth(maps, i);

		if (is_mappable(mapper, *schema) && strcmp(map->source, *schema) == 0)
		{
			*schema = map->target;
			return true;
		}
	}
	return false;
}

/* Sets schema to the target of its "schema.*" MAP, if it has one. */
static bool
by_schema_map(const Mapper *mapper, const char **schema)
{
	const char *database = mapper->statement->names->database;
	const char *target =
		is_mappable(mapper, *schema) ? rules_map_schema(mapper->rules, database, *schema) : NULL;

	if (target)
		*schema = target;
	return target != NULL;
}

const char *
place_path_schema(const Mapper *mapper, const char *schema)
{
	if (schema[0] != '\0' && strcmp(schema, "$user") != 0 && !by_session_schema(mapper, &schema))
		by_schema_map(mapper, &schema);
	return schema;
}

static const char *
place_schema(const Mapper *mapper, const char *schema)
{
	if (!by_schema_map(mapper, &schema) && mapper->rules->options.map_schemas)
		by_session_schema(mapper, &schema);
	return schema;
}

/* Sets name's schema to that of the table which the statement fills, if MAP moved that. */
static void
follow_new_table(const Mapper *mapper, QualifiedName *name)
{
	const NameSlot *table =
		((const DdlSubject *) linitial(mapper->statement->outline->subjects))->own;
	QualifiedName target = {table->entry->schema, table->name};

	if (by_map(mapper, &target, NIL) && strcmp(target.schema, table->entry->schema) != 0)
		name->schema = target.schema;
}

/* Applies the table in docs/mapping.md.  The slot gives the role, and whether it was qualified. */
static QualifiedName
by_rules(const Mapper *mapper, const NameSlot *slot, QualifiedName name, List *ancestors)
{
	const RuleOptions *options = &mapper->rules->options;
	bool in_query = slot->role == ROLE_QUERY_TABLE;

	if (!is_mappable(mapper, name.schema))
		return name;
	if (in_query && !options->map_derived)
	{
		if (!slot->schema)
			name.schema = place_path_schema(mapper, name.schema);
		return name;
	}
	if (slot->role != ROLE_BASE && !slot->schema && by_session_schema(mapper, &name.schema))
		return name;
	if (by_map(mapper, &name, ancestors))
		return name;
	if ((!slot->schema || options->map_schemas) && by_session_schema(mapper, &name.schema))
		return name;
	if (in_query && slot->schema)
		follow_new_table(mapper, &name);
	return name;
}

/* The object name of a MAP, for what must stay in its table's schema. */
static const char *
map_object_name(const Mapper *mapper, const NameSlot *slot, const char *name)
{
	QualifiedName own = {slot->entry->schema, name};

	by_map(mapper, &own, NIL);
	return own.name;
}

/* NOMAPDERIVED applies to indexes and triggers, but not to owned sequences. */
static const char *
derived_name(const Mapper *mapper, const NameSlot *slot, const char *name)
{
	bool is_derived = slot->kind == NAME_INDEX || slot->kind == NAME_TRIGGER ||
					  same_name(slot->entry->objtype, "INDEX");
	bool is_mapped = is_derived ? mapper->rules->options.map_derived : slot->kind == NAME_RELATION;

	return is_mapped ? map_object_name(mapper, slot, name) : name;
}

static Oid
find(const NameSlot *slot, QualifiedName name)
{
	return lookup_object(slot, lookup_schema(name.schema), name.name, NIL);
}

static QualifiedName
in_extension(const NameSlot *slot, const NameEntry *entry, QualifiedName mapped)
{
	QualifiedName source = {entry->schema, slot->name};
	QualifiedName installed = {NULL, slot->name};

	if (OidIsValid(find(slot, mapped)))
		return mapped;
	installed.schema = lookup_extension_schema(entry->extension);
	if (!installed.schema)
		return mapped;
	if (OidIsValid(find(slot, installed)))
		return installed;
	return OidIsValid(find(slot, source)) ? source : mapped;
}

QualifiedName
place_overload(const Mapper *mapper, const NameSlot *slot, const NameEntry *overload)
{
	QualifiedName place =
		by_rules(mapper, slot, (QualifiedName){overload->schema, slot->name}, overload->ancestors);

	if (slot->kind == NAME_OPERATOR)
		place.name = slot->name;
	if (overload->extension && !slot->creates && is_mappable(mapper, overload->schema))
		return in_extension(slot, overload, place);
	return place;
}

QualifiedName
place_base(const Mapper *mapper, const NameSlot *slot)
{
	const NameEntry *entry = slot->entry;

	if (slot->owner)
		return place_name(mapper, slot->owner);
	if (slot->kind == NAME_RELATION && entry->owner)
		return by_rules(mapper, slot, (QualifiedName){entry->schema, entry->owner},
						entry->ancestors);
	return place_name(mapper, slot);
}

static bool
is_relation(const NameSlot *slot)
{
	return slot->kind == NAME_RELATION || slot->kind == NAME_INDEX;
}

static const NameSlot *
owner_slot(const NameSlot *slot)
{
	return slot->owner ? slot->owner : slot;
}

static bool
has_member(const NameSlot *slot, Oid owner, QualifiedName name)
{
	if (is_relation(slot))
		return lookup_owning_table(find(slot, name)) == owner;
	return OidIsValid(lookup_member(slot->kind, owner_slot(slot)->kind, owner, name.name));
}

static const char *
name_by_shape(const NameSlot *slot, Oid owner)
{
	if (!slot->entry->shape)
		return NULL;
	if (is_relation(slot))
		return get_rel_name(shape_find_entry(slot->entry, RelationRelationId, owner));
	return get_constraint_name(shape_find_entry(
		slot->entry, owner_slot(slot)->kind == NAME_TYPE ? TypeRelationId : ConstraintRelationId,
		owner));
}

/* An index, trigger, constraint or owned sequence that the source already has. */
static QualifiedName
find_counterpart(const Mapper *mapper, const NameSlot *slot, QualifiedName base,
				 QualifiedName derived)
{
	Oid owner = find(owner_slot(slot), base);
	QualifiedName other = {base.schema, slot->name};

	if (!OidIsValid(owner) || has_member(slot, owner, derived))
		return derived;
	if (has_member(slot, owner, other))
		return other;

	/* A constraint has its index's name after USING INDEX or ALTER INDEX ... RENAME. */
	other.name = map_object_name(mapper, slot, slot->name);
	if (slot->kind == NAME_CONSTRAINT && has_member(slot, owner, other))
		return other;
	other.name = name_by_shape(slot, owner);
	if (name_looks_chosen(other.name))
		return other;
	if (is_relation(slot) && OidIsValid(lookup_owning_table(find(slot, derived))))
		mapping_refuse(mapper, (QualifiedName){slot->entry->schema, slot->name}, derived,
					   psprintf("that does not belong to %s", relation_label(base)),
					   "Create its counterpart on that table, or use skip_ddl().");
	return derived;
}

static QualifiedName
place_member(const Mapper *mapper, const NameSlot *slot)
{
	QualifiedName base = place_base(mapper, slot);
	QualifiedName derived = {base.schema, derived_name(mapper, slot, slot->name)};

	if (slot->creates || slot->entry->missing ||
		!(is_relation(slot) || slot->kind == NAME_TRIGGER || slot->kind == NAME_CONSTRAINT) ||
		same_name(base.schema, TEMP_SCHEMA))
		return derived;
	return find_counterpart(mapper, slot, base, derived);
}

/* An array or multirange type. */
static QualifiedName
place_derived_type(const Mapper *mapper, const NameSlot *slot)
{
	const NameEntry *entry = slot->entry;
	QualifiedName place =
		by_rules(mapper, slot, (QualifiedName){entry->schema, entry->owner}, entry->ancestors);
	Oid owner = find(slot, place);
	Oid type =
		same_name(entry->shape, SHAPE_ARRAY) ? get_array_type(owner) : get_range_multirange(owner);

	place.name = lookup_type_name(type, place.schema);
	return place.name ? place : place_overload(mapper, slot, entry);
}

/* Statistics that a user named are mapped by that name; others are found through their table. */
static QualifiedName
place_statistics(const Mapper *mapper, const NameSlot *slot)
{
	const NameEntry *entry = slot->entry;
	QualifiedName place = place_overload(mapper, slot, entry);
	QualifiedName table;
	QualifiedName counterpart;

	if (!entry->shape || OidIsValid(find(slot, place)))
		return place;
	table = by_rules(mapper, slot, (QualifiedName){entry->schema, entry->owner}, NIL);
	counterpart =
		shape_find_statistics(entry, get_relname_relid(table.name, lookup_schema(table.schema)));
	return name_looks_chosen(counterpart.name) ? counterpart : place;
}

/* Its parent's MAP will place an attached partition's rows, so it must exist in that place. */
static QualifiedName
place_attached(const Mapper *mapper, const NameSlot *slot)
{
	QualifiedName source = {slot->entry->schema, slot->name};
	QualifiedName before = place_overload(mapper, slot, slot->entry);
	QualifiedName after = source;

	if (!by_map(mapper, &after, ancestors_under(slot->parent)) ||
		same_qualified_name(before, after))
		return before;
	if (!OidIsValid(find(slot, after)))
		mapping_refuse(
			mapper, source, after,
			"a partition follows its parent, but the target has no such table",
			"Move the table there or create it, with the source's rows, then start the replicat.");
	return after;
}

/* One statement cannot both rename and move an object. */
static QualifiedName
place_new(const Mapper *mapper, const NameSlot *slot)
{
	const NameSlot *old = slot->owner;
	bool moves = slot->role == ROLE_NEW_SCHEMA;
	QualifiedName source = {moves ? slot->name : old->entry->schema,
							moves ? old->name : slot->name};
	QualifiedName place = place_name(mapper, old);
	QualifiedName mapped = source;
	bool has_map = by_map(mapper, &mapped, old->entry->ancestors);
	bool keeps_name = old->kind == NAME_OPERATOR || old->entry->extension || old->entry->shape;

	if (has_map && (moves ? !keeps_name && !same_name(mapped.name, place.name)
						  : !same_name(mapped.schema, place.schema)))
		mapping_refuse(
			mapper, source, mapped,
			psprintf("%s would need both another schema and another name", relation_label(place)),
			"Rename and move it on the target, then use skip_ddl().");
	if (!moves)
		place.name = mapped.name;
	else if (has_map)
		place.schema = mapped.schema;
	else
	{
		place.schema = slot->name;
		if (mapper->rules->options.map_schemas)
			by_session_schema(mapper, &place.schema);
	}
	return place;
}

static QualifiedName
place_renamed(const Mapper *mapper, const NameSlot *slot)
{
	const NameSlot *old = slot->owner;

	if (old->owner || (old->kind == NAME_RELATION && old->entry->owner))
		return (QualifiedName){place_base(mapper, old).schema,
							   derived_name(mapper, old, slot->name)};
	return place_new(mapper, slot);
}

QualifiedName
place_name(const Mapper *mapper, const NameSlot *slot)
{
	if (slot->creation)
		return place_name(mapper, slot->creation);
	if (slot->owner && slot->role == ROLE_NEW_SCHEMA)
		return place_new(mapper, slot);
	if (slot->kind == NAME_SCHEMA)
		return (QualifiedName){NULL, place_schema(mapper, slot->name)};
	if (slot->kind == NAME_DATABASE && same_name(slot->name, mapper->statement->names->database))
		return (QualifiedName){NULL, get_database_name(MyDatabaseId)};
	if (!slot->entry->schema || slot->kind == NAME_GLOBAL || slot->kind == NAME_DATABASE)
		return (QualifiedName){NULL, slot->name};
	if (slot->owner && slot->role == ROLE_NEW_NAME)
		return place_renamed(mapper, slot);
	if (slot->owner || (slot->kind == NAME_RELATION && slot->entry->owner))
		return place_member(mapper, slot);
	if (slot->entry->owner && slot->kind == NAME_TYPE)
		return place_derived_type(mapper, slot);
	if (slot->entry->owner && slot->kind == NAME_STATISTICS)
		return place_statistics(mapper, slot);
	return slot->attaches ? place_attached(mapper, slot)
						  : place_overload(mapper, slot, slot->entry);
}
