/*
 * describe.c
 *		The objects that a statement acts on, from its bound Outline.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "ddl/outline.h"
#include "ddl/words.h"

#define OWN_NAME "ddlgate" /* of the extension and its schema */

/* The statement's word may be a looser one: ALTER TABLE takes a view, and GRANT ON TABLE too. */
static const char *
objtype_of(const DdlSubject *subject)
{
	const NameSlot *own = subject->own;

	if (KIND_IS_SEARCHED(own->kind) && !own->creates && !subject->unnamed && own->entry->objtype)
		return own->entry->objtype;
	return subject->objtype;
}

static void
set_names(DdlObject *object, const NameSlot *own)
{
	const NameEntry *entry = own->entry;

	object->name = (QualifiedName){entry->schema, own->name};
	object->base = object->name;
	object->ancestors = own->owner ? own->owner->entry->ancestors : entry->ancestors;
	if (own->kind == NAME_SCHEMA)
		object->base = (QualifiedName){own->name, NULL};
	else if (own->owner)
		object->base.name = own->owner->name;
	else if (own->kind == NAME_RELATION && entry->owner)
		object->base.name = entry->owner;
}

static void
set_new_names(DdlObject *object, const NameSlot *own, const NameSlot *new_name)
{
	bool is_its_own_base = object->base.name == object->name.name;

	if (new_name->role == ROLE_NEW_SCHEMA)
	{
		object->new_base = (QualifiedName){new_name->name, object->base.name};
		return;
	}
	object->new_name = new_name->name;
	if (own->kind == NAME_SCHEMA)
		object->new_base.schema = new_name->name;
	else if (is_its_own_base)
		object->new_base = (QualifiedName){object->base.schema, new_name->name};
}

static bool
is_temporary(const NameSlot *slot)
{
	return slot->entry && (slot->entry->temporary || same_name(slot->entry->schema, TEMP_SCHEMA));
}

/*
 * A view over a temporary table is temporary itself, and a function, cast or trigger that needs a
 * temporary object is dropped with it when the connection ends.  A table outlives what it names.
 */
static bool
needs_temporary(const DdlSubject *subject, const NameSlot *slot)
{
	const NameSlot *own = subject->own;

	if (!is_temporary(slot))
		return false;
	if (own->kind == NAME_RELATION)
		return own->creates && strcmp(subject->objtype, ddl_objtype_word(OBJECT_VIEW)) == 0 &&
			   slot->kind == NAME_RELATION;
	return own->kind != NAME_SCHEMA &&
		   (own->creates || own->signature || own->objtype == OBJECT_CAST);
}

/* Each server has its own catalogs and TOAST tables.  As in a dump, a catalog's grants travel. */
static bool
is_on_system_relation(const DdlSubject *subject, const DdlObject *object)
{
	const NameSlot *relation = subject->own->owner ? subject->own->owner : subject->own;

	if (relation->kind != NAME_RELATION)
		return false;
	if (same_name(object->base.schema, CATALOG_SCHEMA))
		return strcmp(subject->optype, "GRANT") != 0 && strcmp(subject->optype, "REVOKE") != 0;
	return same_name(object->base.schema, "pg_toast");
}

static bool
is_never_replicated(const DdlSubject *subject, const DdlObject *object)
{
	const NameSlot *own = subject->own;

	if (subject->never || same_name(object->base.schema, OWN_NAME) ||
		is_on_system_relation(subject, object))
		return true;
	return own->kind == NAME_GLOBAL &&
		   (same_name(own->entry->extension, OWN_NAME) ||
			(own->objtype == OBJECT_EXTENSION && strcmp(own->name, OWN_NAME) == 0));
}

static DdlLocality
locality_of(const DdlStatement *statement, const DdlObject *object)
{
	const Outline *outline = statement->outline;
	const DdlSubject *subject = list_nth(outline->subjects, object->position);
	int end = list_length(outline->slots);

	if (is_never_replicated(subject, object))
		return DDL_LOCAL_NEVER;
	if (outline->if_exists && subject->own->entry->missing)
		return DDL_LOCAL_MISSING;
	if (is_temporary(subject->own))
		return DDL_LOCAL_TEMPORARY;

	if (object->position + 1 < list_length(outline->subjects))
		end = ((const DdlSubject *) list_nth(outline->subjects, object->position + 1))->first_slot;
	for (int i = subject->first_slot; i < end; i++)
	{
		const NameSlot *slot = list_nth(outline->slots, i);

		if (slot->kind == NAME_DATABASE && !same_name(slot->name, statement->names->database))
			return DDL_LOCAL_NEVER;
		if (needs_temporary(subject, slot))
			return DDL_LOCAL_TEMPORARY;
		/* DROP CAST IF EXISTS, of a type that does not */
		if (outline->if_exists && subject->own->kind == NAME_GLOBAL && slot->entry &&
			slot->entry->missing)
			return DDL_LOCAL_MISSING;
	}
	return DDL_TRAVELS;
}

static DdlStatement *
describe(const char *text, Node *tree, Outline *outline, ResolvedNames *names)
{
	DdlStatement *statement = palloc(sizeof(DdlStatement));

	*statement = (DdlStatement){text, tree, NIL, names, outline};
	foreach_ptr (const DdlSubject, subject, outline->subjects)
	{
		DdlObject *object = palloc0(sizeof(DdlObject));

		object->position = foreach_current_index(subject);
		object->optype = subject->optype;
		object->objtype = objtype_of(subject);
		object->renames = outline->renames;
		object->cluster_wide = subject->cluster_wide;
		set_names(object, subject->own);
		if (subject->new_name)
			set_new_names(object, subject->own, subject->new_name);
		object->locality = locality_of(statement, object);
		statement->objects = lappend(statement->objects, object);
	}
	return statement;
}

DdlStatement *
ddl_describe(const char *text, Node *tree)
{
	const char *user = GetUserNameFromId(GetUserId(), true);
	Outline *outline = outline_of(tree, user);

	return describe(text, tree, outline, outline_bind(outline, user));
}

DdlStatement *
ddl_describe_from(const char *text, ResolvedNames *names)
{
	Node *tree = ddl_parse(text);
	Outline *outline = outline_of(tree, names->user);

	outline_bind_from(outline, names);
	return describe(text, tree, outline, names);
}

bool
object_is_of_relation(const DdlObject *object)
{
	static const char *const types[] = {"TABLE",	"FOREIGN TABLE", "VIEW",   "MATERIALIZED VIEW",
										"SEQUENCE", "INDEX",		 "COLUMN", "CONSTRAINT",
										"TRIGGER",	"POLICY",		 "RULE"};

	for (size_t i = 0; i < lengthof(types); i++)
		if (strcmp(object->objtype, types[i]) == 0)
			return true;
	return false;
}

bool
relation_is_under(const SourceTable *table, QualifiedName name)
{
	foreach_ptr (QualifiedName, ancestor, table->ancestors)
		if (same_qualified_name(*ancestor, name))
			return true;
	return same_qualified_name(table->name, name);
}

SourceTable *
table_step_up(SourceTable *partition)
{
	partition->name = *(QualifiedName *) linitial(partition->ancestors);
	partition->ancestors = list_copy_tail(partition->ancestors, 1);
	return partition;
}
