/*
 * clauses.c
 *		Finding the clauses that decide how a statement is captured and applied.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "ddl/clauses.h"

AlterTableCmd *
ddl_subcommand(const Node *tree, AlterTableType kind)
{
	if (tree == NULL || !IsA(tree, AlterTableStmt))
		return NULL;
	foreach_node (AlterTableCmd, command, ((const AlterTableStmt *) tree)->cmds)
		if (command->subtype == kind)
			return command;
	return NULL;
}

Constraint *
ddl_column_default(const ColumnDef *column)
{
	foreach_node (Constraint, constraint, column->constraints)
		if (constraint->contype == CONSTR_DEFAULT)
			return constraint;
	return NULL;
}

PartitionBoundSpec **
ddl_partition_bound(Node *tree, RangeVar **partition)
{
	AlterTableCmd *attach = ddl_subcommand(tree, AT_AttachPartition);
	PartitionBoundSpec **bound = NULL;

	if (IsA(tree, CreateStmt) || IsA(tree, CreateForeignTableStmt))
	{
		*partition = ((CreateStmt *) tree)->relation;
		bound = &((CreateStmt *) tree)->partbound;
	}
	else if (attach)
	{
		*partition = castNode(PartitionCmd, attach->def)->name;
		bound = &castNode(PartitionCmd, attach->def)->bound;
	}
	return bound && *bound ? bound : NULL;
}

bool
ddl_is_concurrent(const Node *tree)
{
	const AlterTableCmd *detach = ddl_subcommand(tree, AT_DetachPartition);

	if (IsA(tree, IndexStmt))
		return ((const IndexStmt *) tree)->concurrent;
	if (IsA(tree, DropStmt))
		return ((const DropStmt *) tree)->concurrent;
	return detach && castNode(PartitionCmd, detach->def)->concurrent;
}

AlterTableCmd *
statement_sole_action(const Node *tree, AlterTableType type)
{
	AlterTableCmd *action = ddl_subcommand(tree, type);

	return action && list_length(((const AlterTableStmt *) tree)->cmds) == 1 ? action : NULL;
}

const char *
statement_new_owner(const Node *tree)
{
	const AlterTableCmd *action = statement_sole_action(tree, AT_ChangeOwner);

	if (action)
		return action->newowner->rolename;
	if (tree && IsA(tree, AlterOwnerStmt))
		return ((const AlterOwnerStmt *) tree)->newowner->rolename;
	return NULL;
}

static bool
note_reference(Node *node, void *found)
{
	if (node == NULL)
		return false;
	if (IsA(node, ColumnRef))
		*(List **) found = lappend(*(List **) found, node);
	return raw_expression_tree_walker(node, note_reference, found);
}

List *
ddl_column_references(Node *expression)
{
	List *found = NIL;

	(void) note_reference(expression, &found);
	return found;
}

List *
ddl_column_names(Node *expression)
{
	List *names = NIL;

	foreach_ptr (const ColumnRef, reference, ddl_column_references(expression))
		names =
			lappend(names, IsA(llast(reference->fields), String) ? strVal(llast(reference->fields))
																 : pstrdup("*"));
	return names;
}

bool
ddl_shapes_table(const Node *tree)
{
	return IsA(tree, CreateStmt) || IsA(tree, CreateTableAsStmt) || IsA(tree, SelectStmt) ||
		   IsA(tree, AlterTableStmt) ||
		   (IsA(tree, RenameStmt) &&
			((const RenameStmt *) tree)->renameType != OBJECT_TABCONSTRAINT);
}
