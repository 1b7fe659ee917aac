/*
 * bind.c
 *		Giving each name of an Outline its entry.
 *
 * On the source the entries come from the catalogs and are kept in a ResolvedNames; on the target
 * they are read from it.  Built-in names are left out of it, and each side finds them in its own
 * pg_catalog.  What the statement itself says, such as the parent of a new partition, is worked
 * out here on both sides and is not kept either.
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "commands/dbcommands.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "parser/parse_type.h"

#include "ddl/literal.h"
#include "ddl/resolve.h"
#include "ddl/words.h"
#include "util/text.h"

typedef struct Binder
{
	ResolvedNames *resolved;
	SearchPath path;
	bool from_catalogs;
	List *creations; /* of NameSlot: the relations that the statement makes */
} Binder;

static void bind_slot(Binder *binder, NameSlot *slot);

static const char *
signature_text(const ObjectWithArgs *signature)
{
	StringInfoData text;

	if (signature->args_unspecified)
		return "(any)";
	initStringInfo(&text);
	appendStringInfoChar(&text, '(');
	foreach_ptr (TypeName, argument, signature->objargs)
		appendStringInfo(&text, "%s,", argument ? TypeNameToString(argument) : "");
	return text.data;
}

static NameKey
key_of(const NameSlot *slot)
{
	NameKey key = {slot->kind, slot->schema, slot->name, slot->method};

	if (KIND_IS_MEMBER(slot->kind))
	{
		key.schema = slot->owner->entry->schema;
		key.detail = slot->owner->name;
	}
	else if (slot->kind == NAME_GLOBAL)
		key.detail = ddl_objtype_word(slot->objtype);
	else if (slot->creates && !slot->schema)
		key.detail = "new";
	else if (slot->signature)
		key.detail = signature_text(slot->signature);
	else if (slot->arity != ANY_ARITY)
		key.detail = psprintf("%d", slot->arity);
	return key;
}

static NameEntry *
entry_in(const NameSlot *slot, const char *schema)
{
	NameEntry *entry = palloc0(sizeof(NameEntry));

	entry->key = (NameKey){slot->kind, slot->schema, slot->name};
	entry->schema = schema;
	return entry;
}

static bool
is_built_in(const NameEntry *entry)
{
	return KIND_IS_SEARCHED(entry->key.kind) && !entry->missing && !entry->overloads &&
		   !entry->extension && same_name(entry->schema, CATALOG_SCHEMA);
}

/* The entry of a name that the source's ResolvedNames lacks. */
static const NameEntry *
presume(const Binder *binder, const NameSlot *slot, const NameKey *key)
{
	const NameEntry *entry;

	if (!KIND_IS_SEARCHED(slot->kind))
		return entry_in(slot, key->schema);
	if (slot->schema ? strcmp(slot->schema, CATALOG_SCHEMA) == 0 : !slot->creates)
	{
		entry = resolve_name(slot, key, &binder->path);
		if (!entry->missing || slot->kind == NAME_OPERATOR)
			return entry;
	}
	return entry_in(slot, slot->schema ? slot->schema : binder->path.creation);
}

static const NameEntry *
consult(const Binder *binder, const NameSlot *slot)
{
	NameKey key = key_of(slot);
	const NameEntry *known = resolved_find(binder->resolved, &key);
	NameEntry *entry;

	if (known)
		return known;
	if (!binder->from_catalogs)
		return presume(binder, slot, &key);
	entry = resolve_name(slot, &key, &binder->path);
	if (!is_built_in(entry))
		resolved_add(binder->resolved, entry);
	return entry;
}

/* Whether the name will mean the relation that the statement creates, and not what it found. */
static bool
is_hidden_by(const Binder *binder, const NameSlot *slot, const NameSlot *creation)
{
	const char *schema = creation->entry->schema;
	int position = name_position(binder->resolved->search_path, schema);

	if (slot->schema)
		return same_name(slot->entry->schema, schema);
	if (slot->entry->missing || creation->implied_schema || same_name(schema, TEMP_SCHEMA))
		return true;
	return position >= 0 &&
		   position <= name_position(binder->resolved->search_path, slot->entry->schema);
}

static void
find_creation(Binder *binder, NameSlot *slot)
{
	foreach_ptr (NameSlot, creation, binder->creations)
	{
		if (creation->owner == slot || strcmp(creation->name, slot->name) != 0 || creation->binding)
			continue;
		bind_slot(binder, creation);
		if (is_hidden_by(binder, slot, creation))
		{
			slot->creation = creation;
			slot->entry = creation->entry;
			return;
		}
	}
}

static NameEntry *
own_entry(NameSlot *slot)
{
	NameEntry *entry = palloc(sizeof(NameEntry));

	*entry = *slot->entry;
	slot->entry = entry;
	return entry;
}

List *
ancestors_under(const NameSlot *parent)
{
	QualifiedName *name;

	if (!parent->entry->schema)
		return NIL;
	name = palloc(sizeof(QualifiedName));
	*name = (QualifiedName){parent->entry->schema, parent->name};
	return lcons(name, list_copy(parent->entry->ancestors));
}

/* Consults the catalogs, or the source's answers, unless the statement itself gives the schema. */
static const NameEntry *
first_entry(const Binder *binder, const NameSlot *slot)
{
	if (slot->role == ROLE_NEW_NAME || slot->role == ROLE_NEW_SCHEMA)
		return entry_in(slot, slot->owner->entry->schema);
	if (slot->owner && (slot->creates || slot->kind == NAME_COLUMN))
		return entry_in(slot, slot->owner->entry->schema);
	if (slot->implied_schema)
		return entry_in(slot, slot->implied_schema);
	if (slot->kind == NAME_TYPE && slot->role == ROLE_REFERENCE &&
		same_name(slot->schema, CATALOG_SCHEMA))
		return entry_in(slot, CATALOG_SCHEMA);
	if (slot->kind == NAME_DATABASE || (slot->creates && !KIND_IS_SEARCHED(slot->kind)))
		return entry_in(slot, NULL);
	return consult(binder, slot);
}

static Oid
argument_type(const NameSlot *function, int argument)
{
	const NameEntry *entry = function->entry;

	if (argument < list_length(entry->literal_types))
		return list_nth_oid(entry->literal_types, argument);
	if (argument == 0 && same_name(entry->schema, CATALOG_SCHEMA))
		return literal_type_read_by(function->name);
	return InvalidOid;
}

static void
bind_literal(Binder *binder, NameSlot *literal)
{
	if (literal->owner)
		literal->literal_type = argument_type(literal->owner, literal->argument);
	literal->inner = literal_names(literal->name, literal->literal_type);
	foreach_ptr (NameSlot, slot, literal->inner)
	{
		slot->may_be_created = true;
		bind_slot(binder, slot);
	}
}

static void
bind_slot(Binder *binder, NameSlot *slot)
{
	if (!slot || slot->binding || slot->entry || slot->kind == NAME_QUALIFIER ||
		slot->kind == NAME_PATH_SCHEMA)
		return;
	slot->binding = true;
	bind_slot(binder, slot->owner);
	bind_slot(binder, slot->parent);
	if (slot->kind == NAME_LITERAL)
		bind_literal(binder, slot);
	else
		slot->entry = first_entry(binder, slot);
	if (slot->may_be_created && !slot->creates && !slot->owner &&
		(slot->kind == NAME_RELATION || slot->kind == NAME_TYPE))
		find_creation(binder, slot);
	if (slot->parent && !slot->attaches)
		own_entry(slot)->ancestors = ancestors_under(slot->parent);
	slot->binding = false;
}

static void
bind_qualifier(NameSlot *qualifier)
{
	const char *schema = qualifier->schema;

	if (strncmp(schema, TEMP_SCHEMA, strlen(TEMP_SCHEMA)) == 0)
		schema = TEMP_SCHEMA;
	foreach_ptr (NameSlot, table, qualifier->namesakes)
	{
		if (table && !qualifier->owner && same_name(table->entry->schema, schema))
			qualifier->owner = table;
	}
}

static void
bind_all(Binder *binder, Outline *outline)
{
	foreach_ptr (NameSlot, slot, outline->slots)
	{
		if (slot->creates && slot->kind == NAME_RELATION)
			binder->creations = lappend(binder->creations, slot);
	}
	foreach_ptr (NameSlot, slot, outline->slots)
		bind_slot(binder, slot);
	foreach_ptr (NameSlot, slot, outline->slots)
	{
		if (slot->kind == NAME_QUALIFIER && slot->schema)
			bind_qualifier(slot);
	}
}

ResolvedNames *
outline_bind(Outline *outline, const char *user)
{
	Binder binder = {palloc0(sizeof(ResolvedNames)), resolve_search_path(), true};

	binder.resolved->database = get_database_name(MyDatabaseId);
	binder.resolved->search_path = binder.path.names;
	binder.resolved->user = user;
	bind_all(&binder, outline);
	return binder.resolved;
}

void
outline_bind_from(Outline *outline, ResolvedNames *resolved)
{
	Binder binder = {resolved, {list_make1_oid(PG_CATALOG_NAMESPACE)}};

	binder.path.creation = resolved->search_path ? linitial(resolved->search_path) : NULL;
	bind_all(&binder, outline);
}
