/*
 * walk_query.c
 *		The names in expressions and queries.
 *
 * The server's raw walker finds the children of each node; this file adds what a node names, and
 * keeps the scopes that tell a table from a CTE or alias of the same name.  A column reference
 * may stand before the FROM that it refers to, so qualifiers are bound when the walk has ended.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "ddl/literal.h"
#include "ddl/walk.h"

typedef struct ScopeRange
{
	const char *name;
	NameSlot *slot; /* NULL if the name is an alias or a CTE's */
} ScopeRange;

typedef struct PendingQualifier
{
	NameSlot *slot;
	const QueryScope *scope;
} PendingQualifier;

static bool visit(Node *node, void *context);

void
walk_node(Walk *walk, void *node)
{
	visit(node, walk);
}

void
scope_push(Walk *walk)
{
	QueryScope *scope = palloc0(sizeof(QueryScope));

	scope->parent = walk->scope;
	walk->scope = scope;
}

static void
scope_add(Walk *walk, const char *name, NameSlot *slot)
{
	ScopeRange *range = palloc(sizeof(ScopeRange));

	*range = (ScopeRange){name, slot};
	walk->scope->ranges = lappend(walk->scope->ranges, range);
	if (!slot)
		walk->outline->aliases = lappend(walk->outline->aliases, unconstify(char *, name));
}

void
scope_expose(Walk *walk, NameSlot *slot)
{
	scope_add(walk, slot->name, slot);
}

/* Of two tables with one name, a qualifier that gives a schema means the one written with it. */
static const ScopeRange *
find_range(const QueryScope *scope, const NameSlot *qualifier)
{
	const ScopeRange *found = NULL;
	ListCell *cell;

	foreach (cell, scope->ranges)
	{
		const ScopeRange *range = lfirst(cell);

		if (strcmp(range->name, qualifier->name) != 0)
			continue;
		if (!qualifier->schema ||
			(range->slot && same_name(range->slot->schema, qualifier->schema)))
			return range;
		if (range->slot && !range->slot->schema)
			found = range;
	}
	return found;
}

static void
bind_qualifier(NameSlot *qualifier, const QueryScope *start)
{
	const QueryScope *scope = start;
	const ScopeRange *range = NULL;
	bool alone = qualifier->names && qualifier->trailing == 0;

	while (scope && !(range = find_range(scope, qualifier)))
		scope = scope->parent;
	if (!range || !range->slot)
		return;

	/* A name that stands alone is a column if there is one, and otherwise the whole row. */
	if (alone && range->slot->in_from)
		range->slot->whole_row = true;
	else if (!alone || (scope == start && range->slot->kind == NAME_RELATION))
		qualifier->owner = range->slot;
	qualifier->whole_row = alone;
}

void
scope_bind_qualifiers(Walk *walk)
{
	ListCell *cell;

	foreach (cell, walk->qualifiers)
	{
		const PendingQualifier *pending = lfirst(cell);

		bind_qualifier(pending->slot, pending->scope);
	}
}

static void
add_qualifier(Walk *walk, NameSlot *slot, int location)
{
	PendingQualifier *pending;

	if (!slot)
		return;
	slot->kind = NAME_QUALIFIER;
	slot->location = location;
	pending = palloc(sizeof(PendingQualifier));
	*pending = (PendingQualifier){slot, walk->scope};
	walk->qualifiers = lappend(walk->qualifiers, pending);
}

static const CommonTableExpr *
find_cte(const Walk *walk, const RangeVar *range)
{
	ListCell *cell;

	if (range->schemaname || range == walk->scope->target)
		return NULL;
	for (const QueryScope *scope = walk->scope; scope; scope = scope->parent)
		foreach (cell, scope->ctes)
			if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, range->relname) == 0)
				return lfirst(cell);
	return NULL;
}

/* CREATE RECURSIVE VIEW stands for a CTE that has the view's name, whatever that becomes. */
static bool
is_recursive_view(const Walk *walk, const CommonTableExpr *cte)
{
	return cte->location < 0 && walk->objtype == OBJECT_VIEW;
}

static NameSlot *
follow_view_name(Walk *walk, NameSlot *slot)
{
	slot->kind = NAME_QUALIFIER;
	slot->owner = walk->subject->own;
	slot->echo = slot->location < 0;
	return slot->owner;
}

static void
walk_table(Walk *walk, RangeVar *range)
{
	const CommonTableExpr *cte = find_cte(walk, range);
	NameSlot *slot = NULL;

	if (!cte)
	{
		slot = slot_of_range(walk, range);
		slot->role = walk->fills_table ? ROLE_QUERY_TABLE : ROLE_REFERENCE;
		slot->in_from = !range->alias;
		if (range == walk->scope->target)
			walk->scope->target_slot = slot;
	}
	else if (is_recursive_view(walk, cte))
		slot = follow_view_name(walk, slot_of_range(walk, range));

	if (range->alias)
		scope_add(walk, range->alias->aliasname, NULL);
	else
		scope_add(walk, range->relname, slot);
}

/* A CTE's query, or a subquery that is not LATERAL, cannot see the FROM list beside it. */
static void
walk_apart(Walk *walk, Node *query)
{
	QueryScope *scope = walk->scope;

	scope_push(walk);
	walk->scope->parent = scope->parent;
	walk->scope->ctes = scope->ctes;
	walk_node(walk, query);
	walk->scope = scope;
}

static void
walk_with(Walk *walk, WithClause *with)
{
	ListCell *cell;

	if (with->recursive)
		walk->scope->ctes = with->ctes;
	foreach (cell, with->ctes)
	{
		CommonTableExpr *cte = lfirst(cell);

		if (is_recursive_view(walk, cte))
			follow_view_name(walk, slot_of_word(walk, NAME_QUALIFIER, &cte->ctename));
		walk_apart(walk, cte->ctequery);
		if (!with->recursive)
			walk->scope->ctes = lappend(walk->scope->ctes, cte);
	}
}

static void
walk_query(Walk *walk, Node *query, WithClause *with, RangeVar *target)
{
	scope_push(walk);
	walk->scope->target = target;
	if (with)
		walk_with(walk, with);
	raw_expression_tree_walker(query, visit, walk);
	walk->scope = walk->scope->parent;
}

static void
add_alias(Walk *walk, const Alias *alias)
{
	if (alias)
		scope_add(walk, alias->aliasname, NULL);
}

static void
walk_subquery(Walk *walk, RangeSubselect *subquery)
{
	add_alias(walk, subquery->alias);
	if (subquery->lateral)
		walk_node(walk, subquery->subquery);
	else
		walk_apart(walk, subquery->subquery);
}

static void
walk_locking(Walk *walk, LockingClause *locking)
{
	ListCell *cell;

	foreach (cell, locking->lockedRels)
		add_qualifier(walk, slot_of_range(walk, lfirst(cell)),
					  lfirst_node(RangeVar, cell)->location);
}

/* Walks the nodes that open a scope or add to one.  False for any other. */
static bool
walk_scoped(Walk *walk, Node *node)
{
	if (IsA(node, SelectStmt))
		walk_query(walk, node, ((SelectStmt *) node)->withClause, NULL);
	else if (IsA(node, InsertStmt))
		walk_query(walk, node, ((InsertStmt *) node)->withClause, ((InsertStmt *) node)->relation);
	else if (IsA(node, UpdateStmt))
		walk_query(walk, node, ((UpdateStmt *) node)->withClause, ((UpdateStmt *) node)->relation);
	else if (IsA(node, DeleteStmt))
		walk_query(walk, node, ((DeleteStmt *) node)->withClause, ((DeleteStmt *) node)->relation);
	else if (IsA(node, MergeStmt))
		walk_query(walk, node, ((MergeStmt *) node)->withClause, ((MergeStmt *) node)->relation);
	else if (IsA(node, RangeVar))
		walk_table(walk, (RangeVar *) node);
	else if (IsA(node, RangeSubselect))
		walk_subquery(walk, (RangeSubselect *) node);
	else if (IsA(node, LockingClause))
		walk_locking(walk, (LockingClause *) node);
	else if (IsA(node, Alias))
		add_alias(walk, (Alias *) node);
	else
		return IsA(node, WithClause) ||
			   IsA(node, IntoClause); /* their statement has seen to them */
	return true;
}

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
	ListCell *cell;

	function->location = call->location;
	function->arity = list_length(call->args);
	if (call->agg_within_group)
		function->arity += list_length(call->agg_order);
	foreach (cell, call->args)
	{
		NameSlot *literal = slot_of_literal(walk, lfirst(cell), InvalidOid);

		if (!literal)
			continue;
		literal->owner = function;
		literal->argument = foreach_current_index(cell);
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

static void
note_column(Walk *walk, ColumnRef *column)
{
	int trailing = list_length(column->fields) > 1 ? 1 : 0;

	add_qualifier(walk, slot_of_names(walk, NAME_QUALIFIER, column->fields, trailing),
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
	else if (IsA(node, TypeName))
		slot_of_type(walk, (TypeName *) node);
	else if (IsA(node, TypeCast))
		note_cast(walk, (TypeCast *) node);
	else if (IsA(node, FuncCall))
		note_call(walk, (FuncCall *) node);
	else if (IsA(node, A_Expr))
		note_name(walk, NAME_OPERATOR, ((A_Expr *) node)->name, ((A_Expr *) node)->location);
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
		add_alias(walk, ((JoinExpr *) node)->join_using_alias);
	else if (IsA(node, InferClause))
		slot_of_member(walk, NAME_CONSTRAINT, walk->scope->target_slot,
					   &((InferClause *) node)->conname);
}

static bool
visit(Node *node, void *context)
{
	Walk *walk = context;

	check_stack_depth();
	/* A rule or function body may hold other statements, of which none that can run has a name. */
	if (!node || walk_scoped(walk, node) || walk_part(walk, node) || is_statement(node))
		return false;
	note_names(walk, node);
	return raw_expression_tree_walker(node, visit, walk);
}
