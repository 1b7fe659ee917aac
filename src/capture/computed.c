/*
 * computed.c
 *		The values that ALTER TABLE gives to existing rows.
 *
 * The target may compute them itself only where the expression is immutable.  A stable default
 * is evaluated once and rewrites nothing, so that one value travels in the statement's facts.
 * Anything else that could differ rewrites the table, and the rewritten rows are sent.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/heap.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "optimizer/optimizer.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parse_type.h"
#include "rewrite/rewriteHandler.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "capture/frame.h"
#include "catalog/session.h"
#include "ddl/clauses.h"

typedef enum Variance
{
	SAME_EVERYWHERE,
	SAME_FOR_ALL_ROWS,
	DIFFERS_BY_ROW
} Variance;

static List *
commands_of(const Frame *frame)
{
	return castNode(AlterTableStmt, frame->tree)->cmds;
}

bool
computed_may_differ(const Node *tree)
{
	return ddl_subcommand(tree, AT_AddColumn) || ddl_subcommand(tree, AT_AlterColumnType) ||
		   ddl_subcommand(tree, AT_SetLogged);
}

/* The statement has locked it.  NULL under IF EXISTS. */
static Relation
open_altered(const Frame *frame)
{
	Oid relid = RangeVarGetRelid(castNode(AlterTableStmt, frame->tree)->relation, NoLock, true);

	return OidIsValid(relid) ? relation_open(relid, NoLock) : NULL;
}

static bool
is_temporary_function(Oid function, void *context)
{
	return isTempNamespace(get_func_namespace(function));
}

static bool
calls_temporary(Node *node, void *context)
{
	return node && (check_functions_in_node(node, is_temporary_function, context) ||
					expression_tree_walker(node, calls_temporary, context));
}

/* The server has already analyzed the same expression without error. */
static bool
conversion_varies(Relation table, const AlterTableCmd *command)
{
	ColumnDef *column = castNode(ColumnDef, command->def);
	ParseState *state = make_parsestate(NULL);
	ColumnRef *old_value = makeNode(ColumnRef);
	Node *value;
	Oid type;
	int32 typmod;

	old_value->fields = list_make1(makeString(command->name));
	addNSItemToQuery(
		state, addRangeTableEntryForRelation(state, table, AccessShareLock, NULL, false, true),
		false, true, true);
	value = transformExpr(
		state, column->raw_default ? copyObject(column->raw_default) : (Node *) old_value,
		EXPR_KIND_ALTER_COL_TRANSFORM);
	typenameTypeIdAndMod(NULL, column->typeName, &type, &typmod);
	value = coerce_to_target_type(state, value, exprType(value), type, typmod, COERCION_ASSIGNMENT,
								  COERCE_IMPLICIT_CAST, -1);
	return value == NULL || contain_mutable_functions(value) || calls_temporary(value, NULL);
}

/* At the first change, while the table still has its old columns. */
void
computed_begin(Frame *frame)
{
	Relation table = open_altered(frame);
	ListCell *cell;

	if (table == NULL)
		return;
	frame->old_columns = RelationGetNumberOfAttributes(table);
	foreach (cell, commands_of(frame))
		if (frame->changed && lfirst_node(AlterTableCmd, cell)->subtype == AT_AlterColumnType)
			frame->rows_vary |= conversion_varies(table, lfirst(cell));
	relation_close(table, NoLock);
}

static Variance
variance_of(Node *expression)
{
	if (!contain_mutable_functions(expression))
		return SAME_EVERYWHERE;
	return contain_volatile_functions(expression) ? DIFFERS_BY_ROW : SAME_FOR_ALL_ROWS;
}

/* The catalogs alone will not do: the same statement may go on to set another default. */
static Variance
default_variance(Relation table, AttrNumber number, const ColumnDef *definition)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);
	Constraint *written = ddl_column_default(definition);
	Variance of_column;
	Variance of_type;

	if (column->attgenerated)
		return SAME_EVERYWHERE;
	if (column->attidentity)
		return DIFFERS_BY_ROW;
	if (written)
		return variance_of(cookDefault(make_parsestate(NULL), copyObject(written->raw_expr),
									   column->atttypid, column->atttypmod, definition->colname,
									   '\0'));
	of_column = variance_of(build_column_default(table, number));
	of_type = variance_of(get_typdefault(column->atttypid));
	return Max(of_column, of_type);
}

/* The names of the columns that the statement added with a default of that variance. */
static List *
added_columns(const Frame *frame, Relation table, Variance variance)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, commands_of(frame))
	{
		AlterTableCmd *command = lfirst_node(AlterTableCmd, cell);
		ColumnDef *definition = (ColumnDef *) command->def;
		AttrNumber number;

		if (command->subtype != AT_AddColumn)
			continue;
		number = get_attnum(RelationGetRelid(table), definition->colname);
		if (number > frame->old_columns && default_variance(table, number, definition) == variance)
			names = lappend(names, definition->colname);
	}
	return names;
}

static char *
portable_text(Oid type, Datum value)
{
	int nest_level = session_write_portably();
	Oid output;
	bool is_varlena;
	char *text;

	getTypeOutputInfo(type, &output, &is_varlena);
	text = OidOutputFunctionCall(output, value);
	AtEOXact_GUC(false, nest_level);
	return text;
}

/* The value that one of the tables keeps for the rows that predate the column, or NULL. */
static char *
kept_value(List *tables, const char *name)
{
	char *text = NULL;
	ListCell *cell;

	foreach (cell, tables)
	{
		Relation table = relation_open(lfirst_oid(cell), NoLock);
		TupleDesc columns = RelationGetDescr(table);
		AttrNumber number = get_attnum(RelationGetRelid(table), name);
		bool isnull = true;
		Datum value = 0;

		if (number > 0)
			value = getmissingattr(columns, number, &isnull);
		if (!isnull)
			text = portable_text(TupleDescAttr(columns, number - 1)->atttypid, value);
		relation_close(table, NoLock);
		if (text)
			break;
	}
	return text;
}

/* A rewrite clears the kept values, and where there was none it computes its own. */
static void
take_values(Frame *frame, Relation table, bool rewriting)
{
	List *names = added_columns(frame, table, SAME_FOR_ALL_ROWS);
	List *tables = names ? find_all_inheritors(RelationGetRelid(table), NoLock, NULL) : NIL;
	ListCell *cell;

	frame->values_taken = true;
	foreach (cell, names)
	{
		ColumnValue *value = palloc(sizeof(ColumnValue));

		value->column = lfirst(cell);
		value->value = kept_value(tables, value->column);
		if (value->value || !rewriting)
			frame->facts.values = lappend(frame->facts.values, value);
		else
			frame->rows_vary = true;
	}
}

/* The table relid, which is the altered one or inherits from it, is about to be rewritten. */
void
computed_rewrite(Frame *frame, Oid relid)
{
	bool was_unlogged = get_rel_persistence(relid) == RELPERSISTENCE_UNLOGGED;
	bool stays_unlogged = was_unlogged ? !ddl_subcommand(frame->tree, AT_SetLogged)
									   : ddl_subcommand(frame->tree, AT_SetUnLogged) != NULL;
	RewrittenTable *rewritten;

	if (!frame->values_taken)
	{
		Relation table = open_altered(frame);

		take_values(frame, table, true);
		frame->rows_vary |= added_columns(frame, table, DIFFERS_BY_ROW) != NIL;
		relation_close(table, NoLock);
	}
	if (stays_unlogged || get_rel_relkind(relid) != RELKIND_RELATION ||
		get_rel_persistence(relid) == RELPERSISTENCE_TEMP || !(frame->rows_vary || was_unlogged))
		return;

	rewritten = palloc(sizeof(RewrittenTable));
	rewritten->table = ddl_source_table(relid);
	rewritten->was_unlogged = was_unlogged;
	frame->facts.rewritten = lappend(frame->facts.rewritten, rewritten);
	publish_rewrite(relid);
}

void
computed_finish(Frame *frame)
{
	Relation table = frame->values_taken ? NULL : open_altered(frame);

	if (table == NULL)
		return;
	take_values(frame, table, false);
	relation_close(table, NoLock);
}
