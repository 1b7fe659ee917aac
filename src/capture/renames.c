/*
 * renames.c
 *		Keeping a table's protection on it through a migration.
 *
 * Rules go by names.  So a statement that would take a table or a value out from under them also
 * changes the rules, in its own transaction.  What was said of an old name stays, for whatever
 * takes that name next.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"

#include "capture/renames.h"
#include "ddl/clauses.h"
#include "protect/amend.h"
#include "protect/protection.h"
#include "store/catalog.h"

static bool
is_table(Oid relid)
{
	char kind = get_rel_relkind(relid);

	return (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) &&
		   get_rel_persistence(relid) != RELPERSISTENCE_TEMP;
}

static bool
takes_hidden_values(const TableRules *rules, Oid relid, const AlterTableCmd *command)
{
	if (command->subtype == AT_DropExpression)
		return rows_hide(rules, command->name);
	if (command->subtype != AT_AlterColumnType || rows_hide(rules, command->name))
		return false;
	foreach_ptr (const char, name, ddl_column_names(castNode(ColumnDef, command->def)->raw_default))
		if (get_attnum(relid, name) == InvalidAttrNumber || rows_hide(rules, name))
			return rows_hide_any(rules);
	return false;
}

/* A rewrite's rows are decoded under the rules of their moment, so this cannot wait for its end. */
void
renames_begin(const Node *executed)
{
	const AlterTableStmt *alter = (const AlterTableStmt *) executed;
	bool converts =
		ddl_subcommand(executed, AT_AlterColumnType) || ddl_subcommand(executed, AT_DropExpression);

	foreach_ptr (const char, extract, converts ? amend_guarding_extracts() : NIL)
	{
		Oid root = RangeVarGetRelid(alter->relation, NoLock, true);

		foreach_oid (relid, is_table(root) ? find_all_inheritors(root, NoLock, NULL) : NIL)
			foreach_node (AlterTableCmd, command, alter->cmds)
			{
				const TableRules *rules =
					is_table(relid) ? protection_of(amend_rules_of(extract), relid) : NULL;

				if (rules && rows_are_partial(rules) && takes_hidden_values(rules, relid, command))
					amend_restrict(
						extract, ddl_source_table(relid), protection_parents(relid),
						&(TableRules){.colsexcept = list_make1(command->name)},
						psprintf("column \"%s\" takes values that are held back", command->name));
			}
	}
}

void
renames_see(Frame *frame, ObjectAccessType access, Oid classid, Oid objid)
{
	bool moves = classid == RelationRelationId
					 ? frame->kind == T_RenameStmt || frame->kind == T_AlterObjectSchemaStmt
					 : classid == InheritsRelationId && frame->kind == T_AlterTableStmt;
	Moved *moved;

	if (access != OAT_POST_ALTER || !moves || !is_table(objid) || amend_guarding_extracts() == NIL)
		return;
	moved = palloc(sizeof(Moved));
	*moved = (Moved){objid, ddl_source_table(objid), protection_parents(objid)};
	frame->moved = lappend(frame->moved, moved);
}

static void
follow_table(const char *extract, const Moved *moved)
{
	const RuleSet *rules = amend_rules_of(extract);
	const SourceTable *now = ddl_source_table(moved->relid);
	const char *reason = psprintf("it was %s", relation_label(moved->name->name));

	if (same_qualified_name(moved->name->name, now->name))
		reason = "its parent has changed";
	else if (rows_are_partial(protection_under(rules, moved->name, NIL)))
		amend_note_former(extract, relation_label(moved->name->name));
	if (rules->options.prunes && rules_exclude(rules, moved->name))
		amend_exclude(extract, now, reason);
	else if (rules_line_for(rules, moved->name) != NULL)
		amend_restrict(extract, now, protection_parents(moved->relid),
					   protection_under(rules, moved->name, moved->parents), reason);
}

static QualifiedName
name_before(QualifiedName name, const RenameStmt *rename)
{
	return (QualifiedName){
		strcmp(name.schema, rename->newname) == 0 ? rename->subname : name.schema, name.name};
}

/* Wildcards are copied first, which for most tables leaves nothing to do. */
static void
follow_schema(const char *extract, const RenameStmt *rename)
{
	const char *name = rename->newname;

	amend_copy_wildcards(extract, rename->subname, rename->newname);
	foreach_ptr (
		const QueryRow, row,
		catalog_query(
			"SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
			" WHERE nspname = $1::name AND relkind IN ('r', 'p') ORDER BY relispartition, 1",
			1, &name))
	{
		Moved moved = {column_oid(row, "oid"), ddl_source_table(column_oid(row, "oid"))};

		moved.name->name = name_before(moved.name->name, rename);
		foreach_ptr (QualifiedName, ancestor, moved.name->ancestors)
			*ancestor = name_before(*ancestor, rename);
		follow_table(extract, &moved);
	}
}

/* Children are altered before their parent, and may go by its line. */
void
renames_finish(const Frame *frame)
{
	const RenameStmt *rename =
		frame->kind == T_RenameStmt ? (const RenameStmt *) frame->tree : NULL;
	bool of_schema = rename && rename->renameType == OBJECT_SCHEMA;
	bool of_column =
		rename && (rename->renameType == OBJECT_COLUMN || rename->renameType == OBJECT_ATTRIBUTE);

	foreach_ptr (const char, extract,
				 of_schema || frame->moved != NIL ? amend_guarding_extracts() : NIL)
	{
		if (of_schema)
			follow_schema(extract, rename);
		for (int i = list_length(frame->moved) - 1; i >= 0; i--)
		{
			const Moved *moved = list_nth(frame->moved, i);

			if (of_column)
				amend_rename_column(extract, moved->relid, rename->subname, rename->newname);
			else
				follow_table(extract, moved);
		}
	}
}
