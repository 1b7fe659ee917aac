/*
 * clauses.h
 *		Finding the clauses that decide how a statement is captured and applied.
 */
#ifndef DDLGATE_DDL_CLAUSES_H
#define DDLGATE_DDL_CLAUSES_H

#include "nodes/parsenodes.h"

/* The first subcommand of that kind; NULL if there is none, or tree is no ALTER TABLE. */
extern AlterTableCmd *ddl_subcommand(const Node *tree, AlterTableType kind);

/* The DEFAULT clause of a column as written, or NULL. */
extern Constraint *ddl_column_default(const ColumnDef *column);

/* Where the tree keeps the bound of the partition that it makes or attaches; else NULL. */
extern PartitionBoundSpec **ddl_partition_bound(Node *tree, RangeVar **partition);

/* Whether the statement commits on its own: it says CONCURRENTLY, and is no REFRESH. */
extern bool ddl_is_concurrent(const Node *tree);

/* The role of an ALTER ... OWNER TO; NULL for any other statement. */
extern const char *statement_new_owner(const Node *tree);

/* The only action of an ALTER TABLE, if it is of that type; else NULL. */
extern AlterTableCmd *statement_sole_action(const Node *tree, AlterTableType type);

/* Of ColumnRef: those in a raw expression, which may be NULL. */
extern List *ddl_column_references(Node *expression);

/* Of char *: the last name in each of them, or "*". */
extern List *ddl_column_names(Node *expression);

/* Of a statement about a table: whether it can give that a name or columns. */
extern bool ddl_shapes_table(const Node *tree);

#endif
