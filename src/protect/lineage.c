/*
 * lineage.c
 *		Which stored columns a query's result is made of.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"

#include "protect/lineage.h"

typedef struct Trace
{
	Lineage *lineage;
	List *queries; /* from the innermost out */
} Trace;

static void trace_column(Trace outer, Query *query, AttrNumber number);
static bool trace_expression(Node *node, void *context);

/* NULL unless it is a view. */
static Query *
query_of_view(const RangeTblEntry *entry)
{
	Relation view;
	Query *query;

	if (entry->rtekind != RTE_RELATION || entry->relkind != RELKIND_VIEW)
		return NULL;
	view = relation_open(entry->relid, AccessShareLock);
	query = copyObject(get_view_query(view));
	relation_close(view, NoLock);
	return query;
}

/* Before version 16, a view's query lists the view itself. */
static bool
note_tables(Node *node, void *context)
{
	List **seen = context;
	const RangeTblEntry *entry = (const RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, note_tables, context, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, note_tables, context);
	if (entry->rtekind != RTE_RELATION || list_member_oid(*seen, entry->relid))
		return false;
	*seen = lappend_oid(*seen, entry->relid);
	return note_tables((Node *) query_of_view(entry), context);
}

List *
lineage_tables(Query *query)
{
	List *seen = NIL;

	(void) note_tables((Node *) query, &seen);
	foreach_oid (relid, seen)
		if (get_rel_relkind(relid) == RELKIND_VIEW)
			seen = foreach_delete_current(seen, relid);
	return seen;
}

static void
trace_common_table(Trace trace, const RangeTblEntry *entry, AttrNumber number)
{
	trace.queries = list_copy_tail(trace.queries, (int) entry->ctelevelsup);
	foreach_node (CommonTableExpr, common, ((const Query *) linitial(trace.queries))->cteList)
		if (!entry->self_reference && strcmp(common->ctename, entry->ctename) == 0)
			trace_column(trace, castNode(Query, common->ctequery),
						 common->cterecursive ? 0 : number);
}

static void
trace_variable(Trace trace, const Var *variable)
{
	AttrNumber number = variable->varattno;
	RangeTblEntry *entry;
	Query *query;

	trace.queries = list_copy_tail(trace.queries, (int) variable->varlevelsup);
	entry = list_nth(((const Query *) linitial(trace.queries))->rtable, variable->varno - 1);
	query = entry->rtekind == RTE_SUBQUERY ? entry->subquery : query_of_view(entry);
	if (query != NULL)
		trace_column(trace, query, number);
	else if (entry->rtekind == RTE_RELATION)
	{
		Origin *origin = palloc(sizeof(Origin));

		*origin =
			(Origin){entry->relid, number != 0 ? get_attname(entry->relid, number, false) : NULL};
		trace.lineage->origins = lappend(trace.lineage->origins, origin);
	}
	else if (entry->rtekind == RTE_CTE)
		trace_common_table(trace, entry, number);
	else if (entry->rtekind == RTE_JOIN && number > 0)
		(void) trace_expression(list_nth(entry->joinaliasvars, number - 1), &trace);
	else
		(void) range_table_entry_walker(entry, trace_expression, &trace, 0);
}

static bool
trace_expression(Node *node, void *context)
{
	const Trace *trace = context;

	CHECK_FOR_INTERRUPTS();
	if (node == NULL)
		return false;
	trace->lineage->is_computed |= !IsA(node, Var);
	if (IsA(node, Var))
		trace_variable(*trace, (const Var *) node);
	else if (IsA(node, Query))
		trace_column(*trace, (Query *) node, 0);
	else
		return expression_tree_walker(node, trace_expression, context);
	return false;
}

/* Number 0 stands for all. */
static void
trace_column(Trace outer, Query *query, AttrNumber number)
{
	Trace trace = {outer.lineage, lcons(query, list_copy(outer.queries))};

	check_stack_depth();
	trace.lineage->is_computed |= number == 0;
	foreach_node (RangeTblEntry, entry, query->setOperations ? query->rtable : NIL)
		if (entry->rtekind == RTE_SUBQUERY)
			trace_column(trace, entry->subquery, number);
	foreach_node (TargetEntry, entry,
				  query->commandType == CMD_SELECT ? query->targetList : query->returningList)
		if (query->setOperations == NULL && !entry->resjunk &&
			(number == 0 || entry->resno == number))
			(void) trace_expression((Node *) entry->expr, &trace);
}

Lineage
lineage_of_column(Query *query, AttrNumber number)
{
	Lineage lineage = {0};

	trace_column((Trace){&lineage}, query, number);
	return lineage;
}
