/*
 * walk_expression.c
 *		The names in expressions, and the visit of any node.
 *
 * The server's raw walker finds the children of each node; this file adds what a node names.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "ddl/literal.h"
#include "ddl/walk.h"

/* The slot of a string constant, under any casts to text.  NULL for any other value. */
NameSlot *
slot_of_literal(Walk *walk, Node *value, Oid type)
{
	A_Const *constant;
	NameSlot *slot;

	while (value && IsA(value, TypeCast) && type_is_textual(((TypeCast *) value)->typeName))
		value = ((TypeCast *) value)->arg;
	if (!value || !IsA(value, A_Const))
		return NULL;
	constant = (A_Const *) value;
	if (constant->isnull || !IsA(&constant->val, String))
		return NULL;
	slot = slot_of_word(walk, NAME_LITERAL, &constant->val.sval.sval);
	slot->location = constant->location;
	slot->literal_type = type;
	return slot;
}

/* Only the catalogs know which arguments name an object, so every string gets a slot. */
static void
note_call(Walk *walk, FuncCall *call)
{
	NameSlot *function = slot_of_names(walk, NAME_FUNCTION, call->funcname, 0);

	function->location = call->location;
	function->arity = list_length(call->args);
	if (call->agg_within_group)
		function->arity += list_length(call->agg_order);
	foreach_ptr (Node, argument, call->args)
	{
		NameSlot *literal = slot_of_literal(walk, argument, InvalidOid);

		if (!literal)
			continue;
		literal->owner = function;
		literal->argument = foreach_current_index(argument);
	}
}

static void
note_name(Walk *walk, NameKind kind, List *names, int location)
{
	NameSlot *slot = slot_of_names(walk, kind, names, 0);

	if (!slot)
		return;
	slot->location = location;
	slot->unqualifiable = kind == NAME_OPERATOR;
}

/* The comparisons that some syntax stands for are looked up in the search_path, like any other. */
static void
note_implied_comparison(Walk *walk)
{
	slot_add(walk, NAME_OPERATOR, "=")->unqualifiable = true;
}

static void
note_operator(Walk *walk, A_Expr *expression)
{
	if (expression->kind >= AEXPR_BETWEEN)
		note_implied_comparison(walk);
	else
		note_name(walk, NAME_OPERATOR, expression->name, expression->location);
}

static void
note_join(Walk *walk, JoinExpr *join)
{
	scope_add_alias(walk, join->join_using_alias);
	if (join->isNatural || join->usingClause)
		note_implied_comparison(walk);
}

static void
note_column(Walk *walk, ColumnRef *column)
{
	int trailing = list_length(column->fields) > 1 ? 1 : 0;

	scope_add_qualifier(walk, slot_of_names(walk, NAME_QUALIFIER, column->fields, trailing),
						column->location);
}

static void
note_cast(Walk *walk, TypeCast *cast)
{
	Oid type = literal_type_of(cast->typeName);

	if (OidIsValid(type))
		slot_of_literal(walk, cast->arg, type);
}

/* What a node names itself, apart from its children. */
static void
note_names(Walk *walk, Node *node)
{
	if (IsA(node, ColumnRef))
		note_column(walk, (ColumnRef *) node);
	else if (IsA(node, TypeCast))
		note_cast(walk, (TypeCast *) node);
	else if (IsA(node, FuncCall))
		note_call(walk, (FuncCall *) node);
	else if (IsA(node, A_Expr))
		note_operator(walk, (A_Expr *) node);
	else if (IsA(node, SubLink))
		note_name(walk, NAME_OPERATOR, ((SubLink *) node)->operName, ((SubLink *) node)->location);
	else if (IsA(node, SortBy))
		note_name(walk, NAME_OPERATOR, ((SortBy *) node)->useOp, ((SortBy *) node)->location);
	else if (IsA(node, CollateClause))
		note_name(walk, NAME_COLLATION, ((CollateClause *) node)->collname,
				  ((CollateClause *) node)->location);
	else if (IsA(node, RangeTableSample))
		note_name(walk, NAME_FUNCTION, ((RangeTableSample *) node)->method,
				  ((RangeTableSample *) node)->location);
	else if (IsA(node, JoinExpr))
		note_join(walk, (JoinExpr *) node);
	else if (IsA(node, CaseExpr) && ((CaseExpr *) node)->arg)
		note_implied_comparison(walk);
	else if (IsA(node, InferClause))
		slot_of_member(walk, NAME_CONSTRAINT, walk->scope->target_slot,
					   &((InferClause *) node)->conname);
}

/* A row's text starts with a parenthesis, and may lie in an array's or a range's. */
static bool
may_use_attributes(const Node *node)
{
	const char *text;

	if (!IsA(node, A_Const))
		return IsA(node, RowExpr) || IsA(node, A_Indirection);
	if (((const A_Const *) node)->isnull || !IsA(&((const A_Const *) node)->val, String))
		return false;
	text = ((const A_Const *) node)->val.sval.sval;
	text += strspn(text, " \t\n\r\f\v");
	return strchr(text, '(') && strchr("({[", *text);
}

static bool
visit(Node *node, void *context)
{
	Walk *walk = context;

	check_stack_depth();
	/* A rule or function body may hold other statements, but those that can run name nothing. */
	if (!node || walk_query_part(walk, node) || walk_part(walk, node) || is_statement(node))
		return false;
	note_names(walk, node);
	walk->outline->uses_attributes |= may_use_attributes(node);
	return raw_expression_tree_walker(node, visit, walk);
}

void
walk_node(Walk *walk, void *node)
{
	visit(node, walk);
}

void
walk_children(Walk *walk, void *node)
{
	raw_expression_tree_walker(node, visit, walk);
}
