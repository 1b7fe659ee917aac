/*
 * create_as.c
 *		Tables made from a query or from a temporary table.
 *
 * Neither the query nor the temporary table can be relied on to exist on the target, so the record
 * also carries plain definitions: the new table as a column list, and each temporary table that a
 * LIKE clause copies.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "commands/prepare.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "capture/create_as.h"
#include "capture/statement_text.h"
#include "publish/publish.h"
#include "store/catalog.h"

/* EXPLAIN ANALYZE runs one without coming through the utility hook again. */
const CreateTableAsStmt *
create_as_within(const Node *executed)
{
	if (IsA(executed, ExplainStmt) && text_explain_executes((const ExplainStmt *) executed))
	{
		executed = castNode(Query, ((const ExplainStmt *) executed)->query)->utilityStmt;
		if (executed && IsA(executed, ExecuteStmt))
		{
			PreparedStatement *prepared =
				FetchPreparedStatement(((const ExecuteStmt *) executed)->name, false);
			List *queries = prepared ? prepared->plansource->query_list : NIL;

			executed = queries ? linitial_node(Query, queries)->utilityStmt : NULL;
		}
	}
	return executed && IsA(executed, CreateTableAsStmt) ? (const CreateTableAsStmt *) executed
														: NULL;
}

static bool
has_parameter(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Param))
		return ((Param *) node)->paramkind == PARAM_EXTERN;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, has_parameter, context, 0);
	return expression_tree_walker(node, has_parameter, context);
}

/* Whether its query depends on a prepared statement, a variable or a temporary table. */
bool
create_as_needs_session(const CreateTableAsStmt *create, ParamListInfo params)
{
	Query *query = castNode(Query, create->query);

	return query->commandType == CMD_UTILITY || (params && has_parameter((Node *) query, NULL)) ||
		   isQueryUsingTempRelation(query);
}

static void
append_columns(StringInfo text, TupleDesc columns)
{
	appendStringInfoString(text, " (");
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		appendStringInfo(text, "%s%s %s", i > 0 ? ", " : "",
						 quote_identifier(NameStr(column->attname)),
						 format_type_with_typemod(column->atttypid, column->atttypmod));
		if (column->attcollation != get_typcollation(column->atttypid))
			appendStringInfo(text, " COLLATE %s", generate_collation_name(column->attcollation));
	}
	appendStringInfoChar(text, ')');
}

static void
append_options(StringInfo text, List *options)
{
	foreach_node (DefElem, option, options)
	{
		appendStringInfo(text, "%s%s", foreach_current_index(option) == 0 ? " WITH (" : ", ",
						 quote_qualified_identifier(option->defnamespace, option->defname));
		if (option->arg)
			appendStringInfo(text, " = %s", quote_literal_cstr(defGetString(option)));
	}
	if (options != NIL)
		appendStringInfoChar(text, ')');
}

/* shared: as the definition that CAPTUREGLOBALTEMPTABLE sends for a temporary table. */
char *
create_as_definition(const IntoClause *into, Oid relid, bool shared)
{
	Relation table = RelationIdGetRelation(relid);
	const char *form = "TABLE";
	StringInfoData text;

	if (shared)
		form = "UNLOGGED TABLE IF NOT EXISTS";
	else if (table->rd_rel->relpersistence == RELPERSISTENCE_UNLOGGED)
		form = "UNLOGGED TABLE";
	else if (table->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		form = "TEMPORARY TABLE";

	initStringInfo(&text);
	appendStringInfo(
		&text, "CREATE %s %s", form,
		quote_qualified_identifier(shared ? NULL : into->rel->schemaname, into->rel->relname));
	append_columns(&text, RelationGetDescr(table));
	RelationClose(table);

	if (into->accessMethod)
		appendStringInfo(&text, " USING %s", quote_identifier(into->accessMethod));
	append_options(&text, into->options);
	if (into->tableSpaceName)
		appendStringInfo(&text, " TABLESPACE %s", quote_identifier(into->tableSpaceName));
	return text.data;
}

static List *
stand_in_for(Oid relid)
{
	const char *argument = psprintf("%u", relid);
	List *rows = catalog_query("SELECT ddlgate.stand_in($1::oid)", 1, &argument);
	List *statements = NIL;

	foreach_ptr (const QueryRow, row, rows)
		statements = lappend(statements, publish_describe_text(column_text(row, "stand_in")));
	return statements;
}

static bool
is_temporary(const RangeVar *name, Oid *relid)
{
	if (name->schemaname == NULL)
		*relid = RelnameGetRelid(name->relname);
	else
		*relid =
			get_relname_relid(name->relname, strcmp(name->schemaname, "pg_temp") == 0
												 ? LookupExplicitNamespace(name->schemaname, true)
												 : get_namespace_oid(name->schemaname, true));
	return OidIsValid(*relid) && isTempNamespace(get_rel_namespace(*relid));
}

/* This runs SQL, which the object hook may not, so it comes before the statement does. */
List *
create_like_stand_ins(const CreateStmt *create)
{
	List *statements = NIL;
	List *done = NIL;
	Oid relid;

	if (create->relation->relpersistence == RELPERSISTENCE_TEMP)
		return NIL;
	foreach_ptr (Node, element, create->tableElts)
		if (IsA(element, TableLikeClause) &&
			is_temporary(castNode(TableLikeClause, element)->relation, &relid) &&
			!list_member_oid(done, relid))
		{
			done = lappend_oid(done, relid);
			statements = list_concat(statements, stand_in_for(relid));
		}
	return statements;
}
