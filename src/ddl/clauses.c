/*
 * clauses.c
 *		Finding the clauses that decide how a statement is captured and applied.
 */
#include "postgres.h"

#include "ddl/clauses.h"

AlterTableCmd *
ddl_subcommand(const Node *tree, AlterTableType kind)
{
	ListCell *cell;

	if (tree == NULL || !IsA(tree, AlterTableStmt))
		return NULL;
	foreach (cell, ((const AlterTableStmt *) tree)->cmds)
		if (lfirst_node(AlterTableCmd, cell)->subtype == kind)
			return lfirst(cell);
	return NULL;
}

Constraint *
ddl_column_default(const ColumnDef *column)
{
	ListCell *cell;

	foreach (cell, column->constraints)
		if (lfirst_node(Constraint, cell)->contype == CONSTR_DEFAULT)
			return lfirst(cell);
	return NULL;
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
