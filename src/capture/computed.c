/*
 * computed.c
 *		The values that ALTER TABLE gives to existing rows.
 *
 * The target may compute them itself only where the expression is immutable.  A stable default
 * is evaluated once and rewrites nothing, so that one value travels in the statement's facts.
 * Anything else that could differ rewrites the table, and the rewritten rows are sent.
 *
 * A domain's default always travels, because another transaction can change it and commit first.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/heap.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parse_type.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "capture/computed.h"
#include "ddl/clauses.h"
#include "protect/logging.h"
#include "publish/session.h"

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

static const RangeVar *
altered_name(const Frame *frame)
{
	return castNode(AlterTableStmt, frame->tree)->relation;
}

/* A table's lock does not keep its schema from being renamed. */
static void
refuse_lost_name(const Frame *frame)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("the name \"%s\" changed its meaning while the table was being altered",
				   altered_name(frame)->relname),
			errdetail("Another transaction renamed a schema, so ddlgate cannot replicate the "
					  "statement."),
			errhint("Run the statement again."));
}

/* The table that the statement alters, and has locked. */
static Relation
open_altered(const Frame *frame)
{
	Relation table;

	if (RangeVarGetRelid(altered_name(frame), NoLock, true) != frame->altered)
		refuse_lost_name(frame);
	table = relation_open(frame->altered, NoLock);
	if (!CheckRelationLockedByMe(table, AccessExclusiveLock, false))
		refuse_lost_name(frame);
	return table;
}

static bool
is_temporary_function(Oid function, void *context)
{
	return isTempNamespace(get_func_namespace(function));
}

/* The server's test misses system columns, temporary functions and default arguments. */
static bool
may_vary_unseen(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varattno < 0;
	if (IsA(node, FuncExpr) &&
		list_length(((FuncExpr *) node)->args) < get_func_nargs(((FuncExpr *) node)->funcid))
		return true;
	return check_functions_in_node(node, is_temporary_function, context) ||
		   expression_tree_walker(node, may_vary_unseen, context);
}

static bool
may_vary(Node *expression)
{
	return contain_mutable_functions(expression) || may_vary_unseen(expression, NULL);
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
	return value == NULL || may_vary(value);
}

/* At the first change, while the table still has its old columns. */
void
computed_begin(Frame *frame)
{
	Relation table = relation_openrv_extended(altered_name(frame), AccessShareLock, true);

	if (table == NULL && frame->changed)
		refuse_lost_name(frame);
	if (table == NULL)
		return;
	frame->altered = RelationGetRelid(table);
	frame->old_columns = RelationGetNumberOfAttributes(table);
	foreach_node (AlterTableCmd, command, commands_of(frame))
		if (frame->changed && command->subtype == AT_AlterColumnType)
			frame->rows_vary |= conversion_varies(table, command);
	relation_close(table, NoLock);
}

/* The catalogs alone will not do: the same statement may go on to set another default. */
static bool
default_varies(Relation table, AttrNumber number, const ColumnDef *definition, bool rewriting)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);
	Constraint *written = ddl_column_default(definition);

	if (column->attgenerated)
		return false;

	/* One that is added with its column rewrites the table; one that is set later fills no row. */
	if (column->attidentity)
		return rewriting;
	if (written)
		return may_vary(cookDefault(make_parsestate(NULL), copyObject(written->raw_expr),
									column->atttypid, column->atttypmod, definition->colname,
									'\0'));
	return may_vary(build_column_default(table, number)) ||
		   may_vary(get_typdefault(column->atttypid));
}

/* The definitions of the columns that the statement added. */
static List *
added_columns(const Frame *frame, Relation table)
{
	List *added = NIL;

	foreach_node (AlterTableCmd, command, commands_of(frame))
	{
		if (command->subtype == AT_AddColumn &&
			get_attnum(RelationGetRelid(table), ((ColumnDef *) command->def)->colname) >
				frame->old_columns)
			added = lappend(added, command->def);
	}
	return added;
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

	foreach_oid (relid, tables)
	{
		Relation table = relation_open(relid, NoLock);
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

/* The tables that store the value.  Inheritance children may have had the column before. */
static List *
keeping_tables(Relation table)
{
	List *tables;

	if (table->rd_rel->relkind == RELKIND_RELATION)
		return list_make1_oid(RelationGetRelid(table));
	tables = find_all_inheritors(RelationGetRelid(table), NoLock, NULL);
	foreach_oid (relid, tables)
		if (get_rel_relkind(relid) != RELKIND_RELATION)
			tables = foreach_delete_current(tables, relid);
	return tables;
}

/* What a rewrite gives a column that has its domain's default, which is immutable. */
static char *
domain_value(Oid domain)
{
	Node *expression = get_typdefault(domain);
	Const *value;

	if (expression == NULL)
		return NULL;
	value = (Const *) evaluate_expr(expression_planner((Expr *) expression), exprType(expression),
									-1, InvalidOid);
	return value->constisnull ? NULL : portable_text(value->consttype, value->constvalue);
}

/*
 * Whether a default is evaluated once shows only in what the server did, since it may inline a
 * volatile function.  A rewrite clears the kept values, and where there was none computes its own.
 */
static void
take_values(Frame *frame, Relation table, bool rewriting)
{
	List *added = added_columns(frame, table);
	List *tables = added ? keeping_tables(table) : NIL;

	frame->values_taken = true;
	foreach_ptr (const ColumnDef, definition, added)
	{
		AttrNumber number = get_attnum(RelationGetRelid(table), definition->colname);
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);
		bool varies = default_varies(table, number, definition, rewriting);
		ColumnValue *value = palloc(sizeof(ColumnValue));

		if (!varies && (tables == NIL || column->attgenerated || ddl_column_default(definition) ||
						get_typtype(column->atttypid) != TYPTYPE_DOMAIN))
			continue;
		value->column = definition->colname;
		value->value = kept_value(tables, value->column);
		if (value->value == NULL && rewriting && !varies)
			value->value = domain_value(column->atttypid);
		if (value->value || !varies || (tables != NIL && !rewriting))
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
	bool replaces = was_unlogged || logging_wants_conversion(commands_of(frame), relid);
	RewrittenTable *rewritten;

	if (!frame->values_taken)
	{
		Relation table = open_altered(frame);

		take_values(frame, table, true);
		relation_close(table, NoLock);
	}
	if (stays_unlogged || get_rel_relkind(relid) != RELKIND_RELATION ||
		get_rel_persistence(relid) == RELPERSISTENCE_TEMP || !(frame->rows_vary || replaces))
		return;

	rewritten = palloc(sizeof(RewrittenTable));
	rewritten->table = ddl_source_table(relid);
	rewritten->replaces = replaces;
	frame->facts.rewritten = lappend(frame->facts.rewritten, rewritten);
	publish_rewrite(relid);
}

void
computed_finish(Frame *frame)
{
	Relation table;

	/* IF EXISTS may have found no table. */
	if (frame->values_taken || !frame->changed)
		return;
	table = open_altered(frame);
	take_values(frame, table, false);
	relation_close(table, NoLock);
}
