/*
 * mapping.c
 *		A replicat's mapping, applied to every name in a statement.
 *
 * mapping_place.c says where each object is; this file decides how its name must be written to
 * reach it.  A name that changes comes out qualified.  One that does not stays as it was, unless
 * the search_path would lead elsewhere on the target.  Operators and overloaded functions are left
 * to the search_path, which gains their schemas: qualifying an operator would change its
 * precedence, and qualifying a call would choose among its overloads.
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "ddl/lookup.h"
#include "mapping/rename.h"
#include "ddl/tokens.h"
#include "mapping/mapping.h"
#include "mapping/mapping_place.h"
#include "util/text.h"

#define BY_HAND "Make the change on the target, then use skip_ddl()."

typedef struct Writer
{
	Mapper mapper;
	List *path;		/* names */
	List *searched; /* the OIDs of those that exist, and pg_catalog's */
	Oid creation;
	Renaming **by_slot; /* NULL for a name that stays */
} Writer;

DdlObject *
mapping_object(const RuleSet *rules, const DdlStatement *statement, const DdlObject *object)
{
	Mapper mapper = {rules, statement};
	const DdlSubject *subject = list_nth(statement->outline->subjects, object->position);
	DdlObject *mapped = palloc(sizeof(DdlObject));
	QualifiedName after;

	*mapped = *object;
	mapped->name = place_name(&mapper, subject->own);
	if (subject->own->kind == NAME_SCHEMA)
		mapped->base.schema = mapped->name.name;
	else
		mapped->base = place_base(&mapper, subject->own);
	if (!subject->new_name)
		return mapped;

	after = place_name(&mapper, subject->new_name);
	if (object->new_name)
		mapped->new_name = after.name;
	if (subject->own->kind == NAME_SCHEMA)
		mapped->new_base.schema = after.name;
	else if (object->new_base.name)
		mapped->new_base = after;
	return mapped;
}

/* Whether it found nothing on the source, as for a shell type or a sequence not yet created. */
static bool
is_left_to_server(const NameSlot *slot)
{
	return slot->entry->missing && !slot->schema && !slot->creates && !slot->creation &&
		   slot->role != ROLE_BASE && slot->role != ROLE_QUERY_TABLE;
}

static bool
goes_by_path(const NameSlot *slot)
{
	return KIND_IS_SEARCHED(slot->kind) && !slot->schema && !is_left_to_server(slot) &&
		   (slot->unqualifiable || slot->entry->overloads);
}

static List *
overloads_of(const NameSlot *slot)
{
	return lcons(unconstify(NameEntry *, slot->entry), list_copy(slot->entry->overloads));
}

static List *
add_schema(List *path, const char *schema)
{
	if (!schema || strcmp(schema, TEMP_SCHEMA) == 0 || text_is_listed(path, schema))
		return path;
	return lappend(path, pstrdup(schema));
}

static List *
add_overloads(const Mapper *mapper, List *path, const NameSlot *slot)
{
	foreach_ptr (const NameEntry, overload, overloads_of(slot))
	{
		QualifiedName place;

		if (same_name(overload->schema, CATALOG_SCHEMA))
			continue;
		place = place_overload(mapper, slot, overload);
		if (strcmp(place.name, slot->name) != 0)
			mapping_refuse(
				mapper, (QualifiedName){overload->schema, slot->name}, place,
				"the statement may mean another object of that name",
				"Add a MAP that keeps its name, or qualify it with DDLSUBST on the extract.");
		path = add_schema(path, place.schema);
	}
	return path;
}

static List *
search_path_of(const Mapper *mapper)
{
	const DdlStatement *statement = mapper->statement;
	List *path = NIL;

	if (mapper->rules->options.use_owner_for_session)
		path = add_schema(
			path,
			mapping_object(mapper->rules, statement, linitial(statement->objects))->base.schema);
	foreach_ptr (const char, schema, statement->names->search_path)
		path = add_schema(path, place_path_schema(mapper, schema));
	foreach_ptr (const NameSlot, slot, outline_names(statement->outline))
		if (goes_by_path(slot))
			path = add_overloads(mapper, path, slot);
	return path;
}

List *
mapping_search_path(const RuleSet *rules, const DdlStatement *statement)
{
	Mapper mapper = {rules, statement};

	return search_path_of(&mapper);
}

static void
open_path(Writer *writer)
{
	writer->path = search_path_of(&writer->mapper);
	foreach_ptr (const char, name, writer->path)
	{
		Oid schema = lookup_schema(name);

		if (OidIsValid(schema))
			writer->searched = lappend_oid(writer->searched, schema);
	}
	writer->creation = writer->searched ? linitial_oid(writer->searched) : InvalidOid;
	if (!list_member_oid(writer->searched, PG_CATALOG_NAMESPACE))
		writer->searched = lcons_oid(PG_CATALOG_NAMESPACE, writer->searched);
}

/* Whether the name, unqualified, would mean the object in that schema. */
static bool
reaches(const Writer *writer, const NameSlot *slot, const char *schema)
{
	const NameSlot *creation = slot->creation ? slot->creation : slot;
	Oid found;

	if (creation->implied_schema || (slot->creates && slot->owner))
		return true;
	if (slot->creates)
		return OidIsValid(writer->creation) && writer->creation == lookup_schema(schema);
	if (linitial_oid(writer->searched) == PG_CATALOG_NAMESPACE &&
		strcmp(schema, CATALOG_SCHEMA) == 0)
		return true;
	found = lookup_first_schema(slot, writer->searched);
	if (!OidIsValid(found))
		return text_is_listed(writer->path, schema);
	return found == lookup_schema(schema);
}

/* How a name must be written on the target. */
static QualifiedName
spelling_of(const Writer *writer, const NameSlot *slot)
{
	QualifiedName written = {slot->schema, slot->name};
	QualifiedName place;

	if (slot->kind == NAME_PATH_SCHEMA)
		return (QualifiedName){NULL, place_path_schema(&writer->mapper, slot->name)};
	if (KIND_IS_SEARCHED(slot->kind) && (is_left_to_server(slot) || goes_by_path(slot)))
		return written;

	place = place_name(&writer->mapper, slot);
	if (slot->role == ROLE_NEW_SCHEMA)
		return (QualifiedName){NULL, place.schema};
	if (slot->role == ROLE_NEW_NAME || !KIND_IS_SEARCHED(slot->kind))
		return (QualifiedName){NULL, place.name};
	if (!slot->schema && place.schema &&
		same_qualified_name(place, (QualifiedName){slot->entry->schema, slot->name}) &&
		reaches(writer, slot, place.schema))
		return written;
	return place;
}

static bool
is_written_so(const NameSlot *slot, QualifiedName spelling)
{
	return same_qualified_name(spelling, (QualifiedName){slot->schema, slot->name}) &&
		   (!slot->database || same_name(slot->database, get_database_name(MyDatabaseId)));
}

static QualifiedName
literal_spelling(const Writer *writer, const NameSlot *literal)
{
	List *edits = NIL;

	foreach_ptr (const NameSlot, slot, literal->inner)
	{
		QualifiedName spelling = spelling_of(writer, slot);

		if (!is_written_so(slot, spelling))
			edits = edits_add(edits, slot->location, slot->inner_end,
							  name_as_sql(slot->kind, spelling));
	}
	return (QualifiedName){NULL, edits ? edits_apply(literal->name, edits) : literal->name};
}

static const char *
final_name(const Writer *writer, const NameSlot *slot)
{
	const Renaming *renaming = writer->by_slot[slot->number];

	return renaming ? renaming->to.name : slot->name;
}

/* Whether something that a query names, and that is renamed, must stay known by its old name. */
static bool
needs_alias(const Writer *writer, const NameSlot *table)
{
	const Outline *outline = writer->mapper.statement->outline;
	const char *name = final_name(writer, table);

	if (!(table->in_from || table->names_column) || strcmp(name, table->name) == 0)
		return false;
	if (table->kind != NAME_RELATION || table->whole_row || text_is_listed(outline->aliases, name))
		return true;
	foreach_ptr (const NameSlot, other, outline->slots)
	{
		if (other->kind == NAME_RELATION && !other->creates &&
			(other->in_from || other->role == ROLE_BASE) && strcmp(other->name, table->name) != 0 &&
			(strcmp(final_name(writer, other), name) == 0 || strcmp(other->name, name) == 0))
			return true;
	}
	return false;
}

static bool
has_column(const Outline *outline, Oid relid, const char *name)
{
	return text_is_listed(outline->new_columns, name) ||
		   get_attnum(relid, name) != InvalidAttrNumber;
}

/* Whether the name of the statement's own table, standing alone, is not also one of its columns. */
static bool
means_whole_row(const Writer *writer, const NameSlot *table)
{
	const Outline *outline = writer->mapper.statement->outline;
	QualifiedName place = place_name(&writer->mapper, table);
	Oid relid = lookup_object(table, lookup_schema(place.schema), place.name, NIL);

	if ((table->creates ? outline->borrows_columns : !OidIsValid(relid)) ||
		has_column(outline, relid, table->name))
		return false;
	if (has_column(outline, relid, place.name))
		mapping_refuse(&writer->mapper, (QualifiedName){table->entry->schema, table->name}, place,
					   "a column of that name would be taken for the whole row", BY_HAND);
	return true;
}

static QualifiedName
qualifier_spelling(const Writer *writer, const NameSlot *qualifier)
{
	QualifiedName written = {qualifier->schema, qualifier->name};
	const NameSlot *table = qualifier->owner;
	const Renaming *renaming = table ? writer->by_slot[table->number] : NULL;

	if (!renaming || (qualifier->whole_row && !means_whole_row(writer, table)))
		return written;
	if (renaming->keeps_alias && qualifier->schema && linitial(qualifier->namesakes) != table)
		mapping_refuse(&writer->mapper, written, renaming->to,
					   "the statement has several tables of that name", BY_HAND);
	if (renaming->keeps_alias)
		return (QualifiedName){NULL, table->name};
	return (QualifiedName){qualifier->schema ? renaming->to.schema : NULL, renaming->to.name};
}

static List *
note_spelling(Writer *writer, List *renamings, const NameSlot *slot, QualifiedName spelling)
{
	Renaming *renaming;

	if (is_written_so(slot, spelling))
		return renamings;
	renaming = palloc(sizeof(Renaming));
	*renaming = (Renaming){slot, spelling};
	writer->by_slot[slot->number] = renaming;
	return lappend(renamings, renaming);
}

/* A column's qualifier is spelled as its table is, so qualifiers are done last. */
static List *
renamings_of(Writer *writer, const List *slots)
{
	List *renamings = NIL;

	foreach_ptr (const NameSlot, slot, slots)
	{
		if (slot->kind == NAME_LITERAL)
			renamings = note_spelling(writer, renamings, slot, literal_spelling(writer, slot));
		else if (slot->kind != NAME_QUALIFIER)
			renamings = note_spelling(writer, renamings, slot, spelling_of(writer, slot));
	}
	foreach_ptr (Renaming, renaming, renamings)
		renaming->keeps_alias = needs_alias(writer, renaming->slot);
	foreach_ptr (const NameSlot, slot, slots)
		if (slot->kind == NAME_QUALIFIER)
			renamings = note_spelling(writer, renamings, slot, qualifier_spelling(writer, slot));
	return renamings;
}

const char *
mapping_text(const RuleSet *rules, const DdlStatement *statement)
{
	Writer writer = {{rules, statement, true}};
	const List *slots = statement->outline->slots;
	const Renaming *blamed;
	List *renamings;
	const char *text;

	open_path(&writer);
	writer.by_slot = palloc0(list_length(slots) * sizeof(Renaming *));
	renamings = renamings_of(&writer, slots);
	if (!renamings)
		return statement->text;
	text = ddl_rename(statement, renamings, &blamed);
	if (!text)
		mapping_refuse(&writer.mapper, (QualifiedName){blamed->slot->schema, blamed->slot->name},
					   blamed->to, "the statement would not mean the same", BY_HAND);
	return text;
}
