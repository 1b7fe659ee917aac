/*
 * walk_part.c
 *		The names in the parts of definitions: columns, constraints, index keys, options.
 *
 * These are the nodes that the server's raw walker does not know, or does not look into fully.
 */
#include "postgres.h"

#include "ddl/literal.h"
#include "ddl/walk.h"

/* The options whose values are names.  Each list of words starts and ends with a space. */
static const struct
{
	ObjectType objtype;
	NameKind kind;
	const char *words;
} named_options[] = {
	{OBJECT_AGGREGATE, NAME_FUNCTION,
	 " sfunc sfunc1 finalfunc combinefunc serialfunc deserialfunc msfunc minvfunc mfinalfunc "},
	{OBJECT_AGGREGATE, NAME_TYPE, " basetype stype stype1 mstype "},
	{OBJECT_AGGREGATE, NAME_OPERATOR, " sortop "},
	{OBJECT_COLLATION, NAME_COLLATION, " from "},
	{OBJECT_FDW, NAME_FUNCTION, " handler validator "},
	{OBJECT_FUNCTION, NAME_FUNCTION, " support "},
	{OBJECT_OPERATOR, NAME_TYPE, " leftarg rightarg "},
	{OBJECT_OPERATOR, NAME_FUNCTION, " function procedure restrict join "},
	{OBJECT_OPERATOR, NAME_OPERATOR, " commutator negator "},
	{OBJECT_SEQUENCE, NAME_TYPE, " as "},
	{OBJECT_TSCONFIGURATION, NAME_TS_PARSER, " parser "},
	{OBJECT_TSCONFIGURATION, NAME_TS_CONFIG, " copy "},
	{OBJECT_TSDICTIONARY, NAME_TS_TEMPLATE, " template "},
	{OBJECT_TSPARSER, NAME_FUNCTION, " start gettoken end headline lextypes "},
	{OBJECT_TSTEMPLATE, NAME_FUNCTION, " init lexize "},
	{OBJECT_TYPE, NAME_FUNCTION,
	 " input output receive send typmod_in typmod_out analyze analyse subscript canonical "
	 "subtype_diff "},
	{OBJECT_TYPE, NAME_TYPE, " like element subtype multirange_type_name "},
	{OBJECT_TYPE, NAME_OPCLASS, " subtype_opclass "},
	{OBJECT_TYPE, NAME_COLLATION, " collation "},
};

static NameKind
kind_of_option(ObjectType objtype, const char *option)
{
	for (size_t i = 0; i < lengthof(named_options); i++)
		if (named_options[i].objtype == objtype &&
			strstr(named_options[i].words, psprintf(" %s ", option)))
			return named_options[i].kind;
	return NAME_NONE;
}

/* The grammar reads a name there as a type, an operator or a string, whatever it names. */
static void
walk_named_option(Walk *walk, NameKind kind, DefElem *option)
{
	Node *value = option->arg;
	NameSlot *slot = NULL;

	if (IsA(value, TypeName))
		slot = slot_of_type(walk, (TypeName *) value);
	else if (IsA(value, List))
		slot = slot_of_names(walk, kind, (List *) value, 0);
	else if (IsA(value, String))
		slot = slot_add(walk, kind, strVal(value));
	if (!slot || slot->kind == NAME_RELATION)
		return;
	slot->kind = kind;
	slot->unqualifiable = kind == NAME_OPERATOR || IsA(value, String);
	slot->creates = strcmp(option->defname, "multirange_type_name") == 0;
}

static void
walk_sequence_option(Walk *walk, DefElem *option)
{
	NameSlot *own = walk->subject->own;
	NameSlot *slot;

	if (strcmp(option->defname, "owned_by") == 0)
	{
		slot = slot_of_names(walk, NAME_RELATION, (List *) option->arg, 1);
		if (slot && own->creates && walk->objtype == OBJECT_SEQUENCE)
		{
			own->owner = slot;
			slot->role = ROLE_BASE;
		}
	}
	else if (strcmp(option->defname, "sequence_name") == 0 && walk->objtype != OBJECT_SEQUENCE)
	{
		slot = slot_of_names(walk, NAME_RELATION, (List *) option->arg, 0);
		slot->creates = true;
		slot->owner = own;
	}
}

static void
walk_option(Walk *walk, ObjectType objtype, DefElem *option)
{
	NameKind kind = kind_of_option(objtype, option->defname);

	if (!option->arg)
		return;
	if (kind != NAME_NONE)
		walk_named_option(walk, kind, option);
	else if (objtype == OBJECT_SEQUENCE)
		walk_sequence_option(walk, option);
	else if (objtype == OBJECT_EXTENSION && strcmp(option->defname, "schema") == 0)
		slot_of_word(walk, NAME_SCHEMA, &strVal(option->arg));
	else if (IsA(option->arg, List) || IsA(option->arg, VariableSetStmt))
		walk_node(walk, option->arg); /* roles, types of transforms, a function's setting */
}

void
walk_options(Walk *walk, ObjectType objtype, List *options)
{
	foreach_node (DefElem, option, options)
		walk_option(walk, objtype, option);
}

static void
walk_setting(Walk *walk, VariableSetStmt *setting)
{
	if (setting->kind == VAR_SET_CURRENT)
		walk->outline->from_current = lappend(walk->outline->from_current, setting);
	if (setting->kind != VAR_SET_VALUE || pg_strcasecmp(setting->name, "search_path") != 0)
		return;
	foreach_ptr (Node, argument, setting->args)
	{
		NameSlot *slot = slot_of_literal(walk, argument, InvalidOid);

		if (slot)
			slot->kind = NAME_PATH_SCHEMA;
	}
}

/* serial and the like are shorthand for a type and a default, and are not in the catalog. */
static bool
is_serial(const TypeName *type)
{
	static const char *const words[] = {"smallserial", "serial2",	"serial",
										"serial4",	   "bigserial", "serial8"};

	for (size_t i = 0; i < lengthof(words) && list_length(type->names) == 1; i++)
		if (strcmp(strVal(linitial(type->names)), words[i]) == 0)
			return true;
	return false;
}

static void
walk_column(Walk *walk, ColumnDef *column)
{
	Oid literal_type = column->typeName ? literal_type_of(column->typeName) : InvalidOid;

	walk->outline->new_columns = lappend(walk->outline->new_columns, column->colname);
	if (column->typeName && !is_serial(column->typeName))
		walk_node(walk, column->typeName);
	walk_node(walk, column->collClause);
	walk_node(walk, column->raw_default);
	foreach_ptr (Constraint, constraint, column->constraints)
	{
		if (constraint->contype == CONSTR_DEFAULT && OidIsValid(literal_type))
			slot_of_literal(walk, constraint->raw_expr, literal_type);
		walk_node(walk, constraint);
	}
}

static void
walk_constraint(Walk *walk, Constraint *constraint)
{
	walk->has_created = walk->objtype == OBJECT_TABLE;
	slot_of_range(walk, constraint->pktable);
	walk_node(walk, constraint->raw_expr);
	walk_node(walk, constraint->where_clause);
	slot_of_member(walk, NAME_INDEX, walk->subject->own, &constraint->indexname);
	if (constraint->contype == CONSTR_IDENTITY)
		walk_options(walk, OBJECT_SEQUENCE, constraint->options);

	walk->method = constraint->access_method;
	foreach_ptr (List, exclusion, constraint->exclusions)
	{
		walk_node(walk, linitial(exclusion));
		slot_of_names(walk, NAME_OPERATOR, lsecond(exclusion), 0)->unqualifiable = true;
	}
	walk->method = NULL;
	walk->has_created = false;
}

static void
walk_like(Walk *walk, TableLikeClause *like)
{
	walk->outline->borrows_columns = true;
	slot_of_range(walk, like->relation);
}

static void
walk_key(Walk *walk, Node *expression, List *collation, List *opclass)
{
	NameSlot *slot = slot_of_names(walk, NAME_OPCLASS, opclass, 0);

	if (slot)
		slot->method = walk->method;
	slot_of_names(walk, NAME_COLLATION, collation, 0);
	walk_node(walk, expression);
}

static void
walk_bound(Walk *walk, PartitionBoundSpec *bound)
{
	walk_node(walk, bound->listdatums);
	walk_node(walk, bound->lowerdatums);
	walk_node(walk, bound->upperdatums);
}

static void
walk_parameter(Walk *walk, FunctionParameter *parameter)
{
	Oid literal_type = literal_type_of(parameter->argType);

	if (OidIsValid(literal_type))
		slot_of_literal(walk, parameter->defexpr, literal_type);
	walk_node(walk, parameter->argType);
	walk_node(walk, parameter->defexpr);
}

static void
walk_opclass_item(Walk *walk, CreateOpClassItem *item)
{
	if (item->itemtype == OPCLASS_ITEM_FUNCTION)
		slot_of_routine(walk, NAME_FUNCTION, item->name);
	else if (item->name && item->name->objargs)
		slot_of_routine(walk, NAME_OPERATOR, item->name);
	else if (item->name)
		slot_of_names(walk, NAME_OPERATOR, item->name->objname, 0)->unqualifiable = true;
	slot_of_names(walk, NAME_OPFAMILY, item->order_family, 0);
	walk_node(walk, item->class_args);
	walk_node(walk, item->storedtype);
}

static void
walk_published(Walk *walk, PublicationObjSpec *object)
{
	if (object->pubobjtype == PUBLICATIONOBJ_TABLES_IN_SCHEMA)
		slot_of_word(walk, NAME_SCHEMA, &object->name);
	if (object->pubobjtype != PUBLICATIONOBJ_TABLE)
		return;
	scope_push(walk);
	scope_expose(walk, slot_of_range(walk, object->pubtable->relation));
	walk_node(walk, object->pubtable->whereClause);
	walk->scope = walk->scope->parent;
}

static void
walk_role(Walk *walk, RoleSpec *role)
{
	if (role->roletype == ROLESPEC_SESSION_USER)
		walk->outline->session_users = lappend(walk->outline->session_users, role);
}

static bool
walk_table_part(Walk *walk, Node *node)
{
	if (IsA(node, ColumnDef))
		walk_column(walk, (ColumnDef *) node);
	else if (IsA(node, Constraint))
		walk_constraint(walk, (Constraint *) node);
	else if (IsA(node, TableLikeClause))
		walk_like(walk, (TableLikeClause *) node);
	else if (IsA(node, IndexElem))
		walk_key(walk, ((IndexElem *) node)->expr, ((IndexElem *) node)->collation,
				 ((IndexElem *) node)->opclass);
	else if (IsA(node, PartitionElem))
		walk_key(walk, ((PartitionElem *) node)->expr, ((PartitionElem *) node)->collation,
				 ((PartitionElem *) node)->opclass);
	else if (IsA(node, PartitionSpec))
		walk_node(walk, ((PartitionSpec *) node)->partParams);
	else if (IsA(node, PartitionBoundSpec))
		walk_bound(walk, (PartitionBoundSpec *) node);
	else if (IsA(node, StatsElem))
		walk_node(walk, ((StatsElem *) node)->expr);
	else
		return false;
	return true;
}

bool
walk_part(Walk *walk, Node *node)
{
	if (IsA(node, TypeName))
		slot_of_type(walk, (TypeName *) node);
	else if (IsA(node, DefElem))
		walk_option(walk, walk->objtype, (DefElem *) node);
	else if (IsA(node, VariableSetStmt))
		walk_setting(walk, (VariableSetStmt *) node);
	else if (IsA(node, RoleSpec))
		walk_role(walk, (RoleSpec *) node);
	else if (IsA(node, FunctionParameter))
		walk_parameter(walk, (FunctionParameter *) node);
	else if (IsA(node, ReturnStmt))
		walk_node(walk, ((ReturnStmt *) node)->returnval);
	else if (IsA(node, CreateOpClassItem))
		walk_opclass_item(walk, (CreateOpClassItem *) node);
	else if (IsA(node, PublicationObjSpec))
		walk_published(walk, (PublicationObjSpec *) node);
	else
		return walk_table_part(walk, node);
	return true;
}
