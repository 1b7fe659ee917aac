/*
 * ddl_adjust.c
 *		Changes to a statement's tree that make the outcome the source's.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "apply/ddl/ddl_job.h"
#include "ddl/clauses.h"

static AlterTableCmd *
command_on(const AlterTableStmt *alter, AlterTableType kind, const char *column)
{
	foreach_node (AlterTableCmd, command, alter->cmds)
	{
		if (command->subtype == kind &&
			strcmp(kind == AT_AddColumn ? castNode(ColumnDef, command->def)->colname
										: command->name,
				   column) == 0)
			return command;
	}
	return NULL;
}

static Node *
literal(const char *text)
{
	A_Const *constant = makeNode(A_Const);

	constant->location = -1;
	constant->isnull = text == NULL;
	if (text)
		constant->val.sval = *makeString(pstrdup(text));
	return (Node *) constant;
}

static Node *
set_default(Oid table, const char *column, Node *expression)
{
	AlterTableStmt *alter = makeNode(AlterTableStmt);
	AlterTableCmd *command = makeNode(AlterTableCmd);

	command->subtype = AT_ColumnDefault;
	command->name = pstrdup(column);
	command->def = copyObject(expression);
	alter->relation =
		makeRangeVar(get_namespace_name(get_rel_namespace(table)), get_rel_name(table), -1);
	alter->relation->inh = false;
	alter->objtype = OBJECT_TABLE;
	alter->cmds = list_make1(command);
	return (Node *) alter;
}

/* Returns the default that was written, if any. */
static Node *
replace_default(ColumnDef *column, const char *value)
{
	Constraint *clause = ddl_column_default(column);
	Node *written;

	if (clause == NULL)
	{
		clause = makeNode(Constraint);
		clause->contype = CONSTR_DEFAULT;
		clause->location = -1;
		column->constraints = lappend(column->constraints, clause);
	}
	written = clause->raw_expr;
	clause->raw_expr = literal(value);
	return written;
}

static List *
use_value(AlterTableStmt *alter, Oid table, const ColumnValue *value)
{
	AlterTableCmd *add = command_on(alter, AT_AddColumn, value->column);
	bool replaces_column = command_on(alter, AT_DropColumn, value->column) != NULL;
	List *follow_ups = NIL;
	List *tables;
	Node *written;

	if (add == NULL || (get_attnum(table, value->column) > 0 && !replaces_column))
		return NIL;
	written = replace_default(castNode(ColumnDef, add->def), value->value);
	if (command_on(alter, AT_ColumnDefault, value->column))
		return NIL;

	/* A child that has such a column already keeps its own default. */
	tables = find_all_inheritors(table, AccessShareLock, NULL);
	foreach_oid (relid, tables)
		if (replaces_column || get_attnum(relid, value->column) == InvalidAttrNumber)
			follow_ups = lappend(follow_ups, set_default(relid, value->column, written));
	return follow_ups;
}

/*
 * Add each column with the source's value as its default, so that its expression is not
 * evaluated here.  Returns the trees that then set the defaults that were written.
 */
List *
adjust_defaults(Node *tree, List *values)
{
	AlterTableStmt *alter = (AlterTableStmt *) tree;
	List *follow_ups = NIL;
	Oid table;

	if (values == NIL || !IsA(tree, AlterTableStmt) || alter->objtype == OBJECT_TYPE)
		return NIL;
	table = RangeVarGetRelid(alter->relation, AccessExclusiveLock, true);
	foreach_ptr (const ColumnValue, value, OidIsValid(table) ? values : NIL)
		follow_ups = list_concat(follow_ups, use_value(alter, table, value));
	return follow_ups;
}

static bool
holds_nothing(const RangeVar *name)
{
	Oid relid = RangeVarGetRelid(name, AccessExclusiveLock, true);
	List *tables = OidIsValid(relid) ? find_all_inheritors(relid, AccessExclusiveLock, NULL) : NIL;
	bool empty = true;

	foreach_oid (member, tables)
	{
		Relation table = relation_open(member, NoLock);

		if (table->rd_rel->relkind == RELKIND_RELATION && RelationGetNumberOfBlocks(table) > 0)
			empty = false;
		relation_close(table, NoLock);
	}
	return empty;
}

/*
 * A table that was emptied for the source's rows needs no USING, which may call what is not here.
 */
void
adjust_conversions(Node *tree)
{
	AlterTableStmt *alter = (AlterTableStmt *) tree;

	if (!ddl_subcommand(tree, AT_AlterColumnType) || !holds_nothing(alter->relation))
		return;
	foreach_node (AlterTableCmd, command, alter->cmds)
	{
		if (command->subtype == AT_AlterColumnType && ((ColumnDef *) command->def)->raw_default)
			((ColumnDef *) command->def)->raw_default = literal(NULL);
	}
}

void
adjust_bound(Node *tree, const char *clause)
{
	Node *model = ddl_parse(psprintf("CREATE TABLE t PARTITION OF p %s", clause));
	RangeVar *partition;
	PartitionBoundSpec **written = ddl_partition_bound(tree, &partition);

	if (written)
		*written = *ddl_partition_bound(model, &partition);
}

static bool
restartable(List **options, bool restart)
{
	bool bounded = false;

	foreach_node (DefElem, option, *options)
	{
		const char *name = option->defname;

		if (strcmp(name, "restart") == 0)
			return false;
		bounded |= strcmp(name, "minvalue") == 0 || strcmp(name, "maxvalue") == 0 ||
				   strcmp(name, "as") == 0;
	}
	if (bounded && restart)
		*options = lappend(*options, makeDefElem("restart", NULL, -1));
	return bounded;
}

/*
 * Whether the statement moves a sequence's bounds.  Values are polled, so the one here may be
 * outside them though the source's is not; restart then sends it to its start until the next poll.
 */
bool
adjust_sequences(Node *tree, bool restart)
{
	bool bounded = false;

	if (IsA(tree, AlterSeqStmt))
		return restartable(&((AlterSeqStmt *) tree)->options, restart);
	foreach_node (AlterTableCmd, command,
				  IsA(tree, AlterTableStmt) ? ((AlterTableStmt *) tree)->cmds : NIL)
	{
		List *options = (List *) command->def;

		if (command->subtype == AT_SetIdentity)
		{
			bounded |= restartable(&options, restart);
			command->def = (Node *) options;
		}
	}
	return bounded;
}
