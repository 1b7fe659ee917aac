/*
 * misfits.c
 *		Warning of a migration after which a table and its rules no longer agree.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "capture/misfits.h"
#include "capture/renames.h"
#include "ddl/clauses.h"
#include "protect/amend.h"
#include "protect/protection.h"
#include "util/text.h"

static bool
has_rows(Oid relid)
{
	Relation table = RelationIdGetRelation(relid);
	bool is_filled = RelationGetNumberOfBlocks(table) > 0;

	RelationClose(table);
	return is_filled;
}

/* Whether rows that were there now stand under other rules, or have a new value for a rule to read.
 */
static bool
is_judged_anew(const Frame *frame, const RuleSet *extract, Oid relid, const TableRules *rules)
{
	foreach_ptr (const Moved, moved, frame->moved)
		if (moved->relid == relid &&
			rows_restrict(
				protection_under(extract, moved->name, moved->parents),
				protection_under(extract, ddl_source_table(relid), protection_parents(relid))))
			return true;
	foreach_node (AlterTableCmd, command,
				  frame->kind == T_AlterTableStmt ? ((const AlterTableStmt *) frame->tree)->cmds
												  : NIL)
		if (command->subtype == AT_AddColumn &&
			ddl_column_default(castNode(ColumnDef, command->def)) &&
			text_is_listed(rows_read(rules), castNode(ColumnDef, command->def)->colname))
			return true;
	return false;
}

static void
warn_of_table(const Frame *frame, const RuleSet *extract, Oid relid)
{
	const TableRules *rules = get_rel_relkind(relid) == RELKIND_RELATION &&
									  get_rel_persistence(relid) == RELPERSISTENCE_PERMANENT
								  ? protection_of(extract, relid)
								  : NULL;

	if (rules == NULL || !rows_are_partial(rules))
		return;
	foreach_ptr (const char, column, rows_filtered_by(rules))
		if (get_attnum(relid, column) == InvalidAttrNumber)
			ereport(
				WARNING, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("table %s lacks column \"%s\", by which ddlgate extract \"%s\" filters it",
					   relation_label(rules->target), column, extract->process),
				errhint(
					"Give it a TABLE line of its own before it is written to, or its replicats will abend."));
	if (is_judged_anew(frame, extract, relid, rules) && has_rows(relid))
		ereport(
			WARNING,
			errmsg(
				"ddlgate extract \"%s\" now sends other rows or values of table %s than it has sent",
				extract->process, relation_label(rules->target)),
			errhint("Call ddlgate.reload_table() on its targets."));
}

void
misfits_warn(const Frame *frame)
{
	foreach_ptr (const char, extract,
				 frame->touched != NIL && frame->kind != T_DropStmt ? amend_guarding_extracts()
																	: NIL)
		foreach_oid (relid, list_concat_unique_oid(NIL, frame->touched))
			warn_of_table(frame, amend_rules_of(extract), relid);
}
