/*
 * walk_query.c
 *		The tables of a query, and the scopes that tell a table from a CTE or alias of its name.
 *
 * A column reference may stand before the FROM that it refers to, so qualifiers are bound when the
 * walk has ended.
 */
#include "postgres.h"

#include "parser/parse_target.h"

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

/* Lists the FROM items of that name that the qualifier can see, and returns the nearest scope. */
static const QueryScope *
find_namesakes(NameSlot *qualifier, const QueryScope *scope)
{
	const QueryScope *nearest = NULL;

	for (; scope; scope = scope->parent)
		foreach_ptr (const ScopeRange, range, scope->ranges)
		{
			if (strcmp(range->name, qualifier->name) != 0)
				continue;
			qualifier->namesakes = lappend(qualifier->namesakes, range->slot);
			nearest = nearest ? nearest : scope;
		}
	return nearest;
}

/* A qualifier with a schema has to wait until its namesakes are bound. */
static void
bind_qualifier(NameSlot *qualifier, const QueryScope *start)
{
	const QueryScope *scope = find_namesakes(qualifier, start);
	NameSlot *table = scope && !qualifier->schema ? linitial(qualifier->namesakes) : NULL;
	bool alone = qualifier->names && qualifier->trailing == 0;

	/* A name that stands alone is a column if there is one, and otherwise the whole row. */
	qualifier->whole_row = alone;
	if (table && alone && table->in_from)
		table->whole_row = true;
	else if (table && (!alone || (scope == start && table->kind == NAME_RELATION)))
		qualifier->owner = table;
}

void
scope_bind_qualifiers(Walk *walk)
{
	foreach_ptr (const PendingQualifier, pending, walk->qualifiers)
		bind_qualifier(pending->slot, pending->scope);
}

void
scope_add_qualifier(Walk *walk, NameSlot *slot, int location)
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
	if (range->schemaname || range == walk->scope->target)
		return NULL;
	for (const QueryScope *scope = walk->scope; scope; scope = scope->parent)
		foreach_node (CommonTableExpr, cte, scope->ctes)
			if (strcmp(cte->ctename, range->relname) == 0)
				return cte;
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
		slot->alias = &range->alias;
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
	if (with->recursive)
		walk->scope->ctes = with->ctes;
	foreach_ptr (CommonTableExpr, cte, with->ctes)
	{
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
	walk_children(walk, query);
	walk->scope = walk->scope->parent;
}

void
scope_add_alias(Walk *walk, const Alias *alias)
{
	if (alias)
		scope_add(walk, alias->aliasname, NULL);
}

static void
walk_subquery(Walk *walk, RangeSubselect *subquery)
{
	scope_add_alias(walk, subquery->alias);
	if (subquery->lateral)
		walk_node(walk, subquery->subquery);
	else
		walk_apart(walk, subquery->subquery);
}

/* Without an alias, a query knows a function's result by the function's name. */
static void
walk_function(Walk *walk, RangeFunction *function)
{
	int first = list_length(walk->outline->slots);
	Node *call = linitial(linitial(function->functions));
	NameSlot *slot;

	walk_children(walk, function);
	if (!IsA(call, FuncCall))
		return;
	slot = list_nth(walk->outline->slots, first);
	slot->alias = &function->alias;
	slot->in_from = !function->alias;
	if (slot->in_from)
		scope_add(walk, slot->name, NULL);
}

static void
walk_output_column(Walk *walk, ResTarget *column)
{
	int first = list_length(walk->outline->slots);
	const char *implied = column->name ? NULL : FigureColname(column->val);
	ListCell *cell;

	walk_children(walk, column);
	for_each_from (cell, walk->outline->slots, first)
	{
		NameSlot *slot = lfirst(cell);

		if (slot->column || slot->alias || (slot->kind != NAME_FUNCTION && slot->kind != NAME_TYPE))
			continue;
		slot->column = column;
		slot->names_column = same_name(slot->name, implied);
	}
}

static void
walk_locking(Walk *walk, LockingClause *locking)
{
	foreach_node (RangeVar, range, locking->lockedRels)
		scope_add_qualifier(walk, slot_of_range(walk, range), range->location);
}

bool
walk_query_part(Walk *walk, Node *node)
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
	else if (IsA(node, RangeFunction))
		walk_function(walk, (RangeFunction *) node);
	else if (IsA(node, ResTarget))
		walk_output_column(walk, (ResTarget *) node);
	else if (IsA(node, LockingClause))
		walk_locking(walk, (LockingClause *) node);
	else if (IsA(node, Alias))
		scope_add_alias(walk, (Alias *) node);
	else
		return IsA(node, WithClause) || IsA(node, IntoClause); /* walked with their statement */
	return true;
}
