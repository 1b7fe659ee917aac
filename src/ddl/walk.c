/*
 * walk.c
 *		Making an Outline: a slot for each form that a name takes in the raw tree, and subjects.
 *
 * The slot_of functions accept NULL, for a part that the statement left out, and return NULL.
 */
#include "postgres.h"

#include "catalog/pg_class.h"

#include "ddl/walk.h"
#include "ddl/words.h"

/* An object whose type is not listed here lives in no schema. */
static const NameKind kinds[OBJECT_VIEW + 1] = {
	[OBJECT_AGGREGATE] = NAME_FUNCTION,
	[OBJECT_ATTRIBUTE] = NAME_COLUMN,
	[OBJECT_COLLATION] = NAME_COLLATION,
	[OBJECT_COLUMN] = NAME_COLUMN,
	[OBJECT_CONVERSION] = NAME_CONVERSION,
	[OBJECT_DATABASE] = NAME_DATABASE,
	[OBJECT_DOMAIN] = NAME_TYPE,
	[OBJECT_DOMCONSTRAINT] = NAME_CONSTRAINT,
	[OBJECT_FOREIGN_TABLE] = NAME_RELATION,
	[OBJECT_FUNCTION] = NAME_FUNCTION,
	[OBJECT_INDEX] = NAME_RELATION,
	[OBJECT_MATVIEW] = NAME_RELATION,
	[OBJECT_OPCLASS] = NAME_OPCLASS,
	[OBJECT_OPERATOR] = NAME_OPERATOR,
	[OBJECT_OPFAMILY] = NAME_OPFAMILY,
	[OBJECT_POLICY] = NAME_POLICY,
	[OBJECT_PROCEDURE] = NAME_FUNCTION,
	[OBJECT_ROUTINE] = NAME_FUNCTION,
	[OBJECT_RULE] = NAME_RULE,
	[OBJECT_SCHEMA] = NAME_SCHEMA,
	[OBJECT_SEQUENCE] = NAME_RELATION,
	[OBJECT_STATISTIC_EXT] = NAME_STATISTICS,
	[OBJECT_TABCONSTRAINT] = NAME_CONSTRAINT,
	[OBJECT_TABLE] = NAME_RELATION,
	[OBJECT_TRIGGER] = NAME_TRIGGER,
	[OBJECT_TSCONFIGURATION] = NAME_TS_CONFIG,
	[OBJECT_TSDICTIONARY] = NAME_TS_DICTIONARY,
	[OBJECT_TSPARSER] = NAME_TS_PARSER,
	[OBJECT_TSTEMPLATE] = NAME_TS_TEMPLATE,
	[OBJECT_TYPE] = NAME_TYPE,
	[OBJECT_VIEW] = NAME_RELATION,
};

NameKind
kind_of_objtype(ObjectType objtype)
{
	return kinds[objtype] == NAME_NONE ? NAME_GLOBAL : kinds[objtype];
}

NameSlot *
slot_add(Walk *walk, NameKind kind, const char *name)
{
	NameSlot *slot = palloc0(sizeof(NameSlot));

	slot->kind = kind;
	slot->name = name;
	slot->number = list_length(walk->outline->slots);
	slot->location = -1;
	slot->arity = ANY_ARITY;
	slot->may_be_created = walk->new_schema || walk->has_created;
	walk->outline->slots = lappend(walk->outline->slots, slot);
	return slot;
}

NameSlot *
slot_of_range(Walk *walk, RangeVar *range)
{
	NameSlot *slot;

	if (!range)
		return NULL;
	slot = slot_add(walk, NAME_RELATION, range->relname);
	slot->database = range->catalogname;
	slot->schema = range->schemaname;
	slot->location = range->location;
	slot->range = range;
	if (range->relpersistence == RELPERSISTENCE_TEMP)
		slot->implied_schema = TEMP_SCHEMA;
	return slot;
}

static const char *
name_part(const List *names, int index)
{
	if (index < 0 || !IsA(list_nth(names, index), String))
		return NULL;
	return strVal(list_nth(names, index));
}

NameSlot *
slot_of_names(Walk *walk, NameKind kind, List *names, int trailing)
{
	int last = list_length(names) - trailing - 1;
	NameSlot *slot;

	if (!name_part(names, last))
		return NULL;
	slot = slot_add(walk, kind, name_part(names, last));
	slot->schema = name_part(names, last - 1);
	slot->database = name_part(names, last - 2);
	slot->names = names;
	slot->trailing = trailing;
	return slot;
}

NameSlot *
slot_of_word(Walk *walk, NameKind kind, char **word)
{
	NameSlot *slot = *word ? slot_add(walk, kind, *word) : NULL;

	if (slot)
		slot->word = word;
	return slot;
}

NameSlot *
slot_of_member(Walk *walk, NameKind kind, NameSlot *table, char **word)
{
	NameSlot *slot = table ? slot_of_word(walk, kind, word) : NULL;

	if (slot)
		slot->owner = table;
	return slot;
}

/* For an object in no schema that has no name of its own, or none that could change. */
NameSlot *
slot_of_label(Walk *walk, ObjectType objtype, const char *label)
{
	NameSlot *slot = slot_add(walk, NAME_GLOBAL, label);

	slot->objtype = objtype;
	return slot;
}

static NameSlot *
slot_of_global(Walk *walk, ObjectType objtype, char **word)
{
	NameSlot *slot = slot_of_word(walk, kind_of_objtype(objtype), word);

	if (slot)
		slot->objtype = objtype;
	return slot;
}

NameSlot *
slot_of_routine(Walk *walk, NameKind kind, ObjectWithArgs *routine)
{
	NameSlot *slot = routine ? slot_of_names(walk, kind, routine->objname, 0) : NULL;

	if (!slot)
		return NULL;
	slot->signature = routine;
	walk_node(walk, routine->objfuncargs ? routine->objfuncargs : routine->objargs);
	return slot;
}

NameSlot *
slot_of_type(Walk *walk, TypeName *type)
{
	NameSlot *slot = type->pct_type ? slot_of_names(walk, NAME_RELATION, type->names, 1)
									: slot_of_names(walk, NAME_TYPE, type->names, 0);

	if (slot)
		slot->location = type->location;
	return slot;
}

const char *
role_name(Walk *walk, RoleSpec *role)
{
	walk_node(walk, role);
	if (!role)
		return "all";
	if (role->roletype == ROLESPEC_CSTRING)
		return role->rolename;
	if (role->roletype == ROLESPEC_PUBLIC)
		return "public";
	return walk->user ? walk->user : "current_user";
}

/* A member that is given as one list: its table's name, then its own. */
static NameSlot *
slot_of_listed_member(Walk *walk, ObjectType objtype, List *names)
{
	NameSlot *owner = objtype == OBJECT_DOMCONSTRAINT
						  ? slot_of_type(walk, linitial(names))
						  : slot_of_names(walk, NAME_RELATION, names, 1);

	return slot_of_member(walk, kind_of_objtype(objtype), owner, &strVal(llast(names)));
}

static const char *
last_name(const Node *node)
{
	return strVal(IsA(node, TypeName) ? llast(((const TypeName *) node)->names)
									  : unconstify(Node *, node));
}

static NameSlot *
slot_of_pair(Walk *walk, ObjectType objtype, List *pair)
{
	walk_node(walk, pair);
	return slot_of_label(walk, objtype,
						 psprintf("%s %s %s", last_name(linitial(pair)),
								  objtype == OBJECT_CAST ? "AS" : "LANGUAGE",
								  last_name(lsecond(pair))));
}

/* An operator class or family is given after its access method. */
static NameSlot *
slot_of_method_object(Walk *walk, NameKind kind, List *names)
{
	NameSlot *slot = slot_of_names(walk, kind, list_copy_tail(names, 1), 0);

	slot->method = strVal(linitial(names));
	slot->names = names;
	slot->leading = 1;
	return slot;
}

static NameSlot *
slot_of_list(Walk *walk, ObjectType objtype, List *names)
{
	NameKind kind = kind_of_objtype(objtype);

	if (objtype == OBJECT_CAST || objtype == OBJECT_TRANSFORM)
		return slot_of_pair(walk, objtype, names);
	if (kind == NAME_OPCLASS || kind == NAME_OPFAMILY)
		return slot_of_method_object(walk, kind, names);
	if (KIND_IS_MEMBER(kind))
		return slot_of_listed_member(walk, objtype, names);
	return slot_of_names(walk, kind, names, 0);
}

/* An object in the form that DROP, COMMENT, GRANT and the generic ALTERs give it. */
NameSlot *
slot_of_object(Walk *walk, ObjectType objtype, Node *object)
{
	switch (nodeTag(object))
	{
		case T_RangeVar:
			return slot_of_range(walk, (RangeVar *) object);
		case T_TypeName:
			return slot_of_type(walk, (TypeName *) object);
		case T_ObjectWithArgs:
			return slot_of_routine(walk, kind_of_objtype(objtype), (ObjectWithArgs *) object);
		case T_List:
			return slot_of_list(walk, objtype, (List *) object);
		case T_String:
			return slot_of_global(walk, objtype, &strVal(object));
		case T_RoleSpec:
			return slot_of_label(walk, objtype, role_name(walk, (RoleSpec *) object));
		case T_AccessPriv:
			return slot_of_label(walk, objtype, ((AccessPriv *) object)->priv_name);
		case T_Integer:
			return slot_of_label(walk, objtype, psprintf("%d", intVal(object)));
		case T_Float:
			return slot_of_label(walk, objtype, ((Float *) object)->fval);
		default:
			elog(ERROR, "unrecognized form of object: %d", (int) nodeTag(object));
	}
}

/* The elements of CREATE SCHEMA have subjects too, but the statement is judged by its schema. */
DdlSubject *
subject_begin(Walk *walk)
{
	DdlSubject *subject = palloc0(sizeof(DdlSubject));
	ObjectType objtype = walk->objtype;

	subject->optype = walk->optype;
	subject->objtype = ddl_objtype_word(objtype);
	subject->first_slot = list_length(walk->outline->slots);
	subject->cluster_wide =
		objtype == OBJECT_ROLE || objtype == OBJECT_TABLESPACE || objtype == OBJECT_PARAMETER_ACL;
	subject->never = objtype == OBJECT_LARGEOBJECT || objtype == OBJECT_SUBSCRIPTION;
	if (!walk->new_schema)
		walk->outline->subjects = lappend(walk->outline->subjects, subject);
	walk->subject = subject;
	return subject;
}

/* Name the latest subject.  The statement's expressions may qualify columns by its table. */
NameSlot *
subject_set(Walk *walk, NameSlot *own)
{
	NameSlot *base;

	/* The grammar takes some names that the server then refuses, such as a column of no table. */
	if (!own)
		own = slot_of_label(walk, walk->objtype, "");
	base = own->owner ? own->owner : own;
	own->role = base->role = ROLE_BASE;
	own->creates = strcmp(walk->optype, "CREATE") == 0;
	if (own->creates && walk->new_schema)
		own->implied_schema = walk->new_schema;
	walk->subject->own = own;
	scope_expose(walk, base);
	return own;
}

NameSlot *
walk_subject(Walk *walk, Node *object)
{
	subject_begin(walk);
	return subject_set(walk, slot_of_object(walk, walk->objtype, object));
}

void
walk_subjects(Walk *walk, List *objects)
{
	foreach_ptr (Node, object, objects)
		walk_subject(walk, object);
}

void
walk_member_subject(Walk *walk, NameKind kind, RangeVar *table, char **name)
{
	subject_begin(walk);
	subject_set(walk, slot_of_member(walk, kind, slot_of_range(walk, table), name));
}

void
walk_global_subject(Walk *walk, char **name)
{
	subject_begin(walk);
	subject_set(walk, slot_of_global(walk, walk->objtype, name));
}

Outline *
outline_of(Node *tree, const char *user)
{
	Walk walk = {.outline = palloc0(sizeof(Outline)), .user = user};

	walk_statement(&walk, tree);
	scope_bind_qualifiers(&walk);
	return walk.outline;
}

List *
outline_names(const Outline *outline)
{
	List *names = NIL;

	foreach_ptr (NameSlot, slot, outline->slots)
		names = slot->kind == NAME_LITERAL ? list_concat(names, slot->inner) : lappend(names, slot);
	return names;
}
