/*
 * both_ways.c
 *		Tables that both ends write, and their columns that the other end may not know yet.
 *
 * Until a statement of this end's reaches the other, that sends rows of the old shape.  They must
 * come out here as they will there, once the statement has run on them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "publish/captured.h"
#include "publish/both_ways.h"
#include "rules/compiled.h"
#include "rules/row_rules.h"
#include "shmem/shared.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "util/value_text.h"

/* The rules under which an extract sends this end's own changes to it, or NULL. */
static const TableRules *
own_capture(Oid relid, bool even_in_cascade)
{
	List *extracts = rule_store_extracts();
	const SourceTable *table = extracts != NIL ? ddl_source_table(relid) : NULL;

	foreach_ptr (const RuleSet, extract, table != NULL ? extracts : NIL)
	{
		const TableRules *rules = rules_for_table(extract, table);

		if (rules != NULL && rules->applops &&
			(!rules->replicates || rules->autocdr || even_in_cascade))
			return rules;
	}
	return NULL;
}

bool
two_way_table(Oid relid, bool has_conflict_rules)
{
	return own_capture(relid, has_conflict_rules) != NULL;
}

static bool
has_replicat(void)
{
	foreach_ptr (const SharedProcess, process, shared_copies(MyDatabaseId))
		if (NameStr(process->slot_name)[0] != '\0')
			return true;
	return false;
}

static void
note_added(const char *relid, const char *name)
{
	int nest_level = value_text_pin();

	catalog_execute(
		"DELETE FROM ddlgate.recent_column WHERE relid = $1::oid AND name = $2;"
		"INSERT INTO ddlgate.recent_column SELECT attrelid, attname, CASE WHEN atthasmissing"
		" OR NOT atthasdef AND attidentity = '' THEN 'a' ELSE 'c' END, attmissingval::text"
		" FROM pg_attribute JOIN pg_class c ON c.oid = attrelid AND relkind = 'r'"
		" WHERE attrelid = $1::oid AND attname = $2 AND attgenerated = ''",
		2, (const char *[]){relid, name});
	AtEOXact_GUC(false, nest_level);
}

static void
note_command(const char *relid, const AlterTableCmd *command)
{
	const ColumnDef *column = (const ColumnDef *) command->def;

	if (command->subtype == AT_AddColumn)
		note_added(relid, column->colname);
	else if (command->subtype == AT_DropColumn ||
			 (command->subtype == AT_AlterColumnType && column->raw_default != NULL))
		catalog_execute(
			"INSERT INTO ddlgate.recent_column VALUES ($1::oid, $2, $3::\"char\")", 3,
			(const char *[]){relid, command->name, command->subtype == AT_DropColumn ? "d" : "u"});
}

static void
note_renamed(const char *relid, const RenameStmt *rename)
{
	const char *arguments[] = {relid, rename->subname, rename->newname};

	catalog_execute(
		"WITH followed AS (UPDATE ddlgate.recent_column SET name = $3 WHERE relid = $1::oid AND name = $2)"
		" INSERT INTO ddlgate.recent_column VALUES ($1::oid, $3, 'r', $2)",
		lengthof(arguments), arguments);
}

void
two_way_note_columns(const Node *statement)
{
	const RenameStmt *rename = IsA(statement, RenameStmt) ? (const RenameStmt *) statement : NULL;
	const AlterTableStmt *alter =
		IsA(statement, AlterTableStmt) ? (const AlterTableStmt *) statement : NULL;
	Oid named;

	if ((alter == NULL && (rename == NULL || rename->renameType != OBJECT_COLUMN)) ||
		!catalog_is_current() || !has_replicat())
		return;
	named = RangeVarGetRelid(alter ? alter->relation : rename->relation, NoLock, true);
	foreach_oid (relid, OidIsValid(named) && two_way_table(named, false)
							? find_all_inheritors(named, NoLock, NULL)
							: NIL)
	{
		if (rename != NULL)
			note_renamed(psprintf("%u", relid), rename);
		foreach_node (AlterTableCmd, command, alter ? alter->cmds : NIL)
			note_command(psprintf("%u", relid), command);
	}
}

List *
two_way_recent_columns(Oid relid)
{
	List *columns = NIL;

	if (!catalog_is_current() || !two_way_table(relid, false))
		return NIL;
	foreach_ptr (
		const QueryRow, row,
		catalog_query(
			"SELECT name, change, detail FROM ddlgate.recent_column WHERE relid = $1::oid ORDER BY at DESC",
			1, (const char *[]){psprintf("%u", relid)}))
	{
		RecentColumn *column = palloc(sizeof(RecentColumn));

		*column =
			(RecentColumn){column_text(row, "name"), (ColumnChange) *column_text(row, "change"),
						   column_text(row, "detail")};
		columns = lappend(columns, column);
	}
	return columns;
}

static bool
part_leads_to(const char *source, const char *target, const char *name)
{
	return glob_matches(strcmp(target, "*") == 0 ? source : target, name);
}

/* The line that is likeliest to fill a table: the source's names are not known here. */
static const NameLine *
line_leading_to(const RuleSet *replicat, QualifiedName table)
{
	const NameLine *found = NULL;

	foreach_ptr (const NameLine, line, replicat->compiled->lines)
		if (line->target.schema != NULL && !rows_keep_history(&line->rows) &&
			part_leads_to(line->source.schema, line->target.schema, table.schema) &&
			part_leads_to(line->source.object, line->target.object, table.name) &&
			(found == NULL ||
			 (pattern_is_exact(&line->source) && !pattern_is_exact(&found->source))))
			found = line;
	return found;
}

static const char *
problem_of(const RuleSet *replicat, const QueryRow *row)
{
	Oid relid = column_oid(row, "oid");
	const SourceTable *table = table_can_be_copied(relid) ? ddl_source_table(relid) : NULL;
	const NameLine *line =
		table && !rules_exclude(replicat, table) ? line_leading_to(replicat, table->name) : NULL;
	const TableRules *own = line ? own_capture(relid, line->rows.autocdr) : NULL;

	if (own == NULL || line->rows.conflicts != NULL)
		return NULL;
	if (own->autocdr != line->rows.autocdr)
		return "Give AUTOCDR to both its TABLE line and its MAP line, on every end.";
	if (!own->autocdr)
		return "Both ends can write it, and it has no conflict rule, so updates that cross leave them different.  Add AUTOCDR or RESOLVECONFLICT.";
	return column_text(row, "conname")
			   ? NULL
			   : "It has no primary key, so AUTOCDR stops at an update or delete.";
}

List *
two_way_problems(void)
{
	List *tables = catalog_query(
		"SELECT c.oid, c.oid::regclass AS name, conname FROM pg_class c"
		" LEFT JOIN pg_constraint ON conrelid = c.oid AND contype = 'p' AND NOT condeferrable"
		" WHERE relkind IN ('r', 'p') AND c.oid >= 16384 AND relpersistence = 'p' AND NOT relispartition ORDER BY c.oid::regclass::text",
		0, NULL);
	List *problems = NIL;

	foreach_ptr (
		const QueryRow, process,
		catalog_query("SELECT name FROM ddlgate.process WHERE kind = 'r' ORDER BY 1", 0, NULL))
	{
		const RuleSet *replicat = rule_store_require(column_text(process, "name"));

		foreach_ptr (const QueryRow, row, tables)
		{
			TwoWayProblem problem = {column_text(row, "name"), problem_of(replicat, row)};

			if (problem.hint != NULL)
				problems =
					lappend(problems, memcpy(palloc(sizeof(problem)), &problem, sizeof(problem)));
		}
	}
	return problems;
}
