/*
 * copies.c
 *		Giving a new table the protection of those that it is made from.
 *
 * A backup of a table, or the one that a migration fills and then swaps in, has a name that no rule
 * foresaw.  A wildcard would send it whole.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/dbcommands.h"
#include "commands/prepare.h"
#include "miscadmin.h"
#include "protect/lineage.h"
#include "utils/lsyscache.h"

#include "capture/copies.h"
#include "capture/create_as.h"
#include "protect/amend.h"
#include "protect/protection.h"
#include "util/text.h"

typedef struct Copy
{
	const char *extract;
	SourceTable table;
	List *parents; /* OIDs */
} Copy;

static void
protect(const Copy *copy, Oid model, const TableRules *wanted)
{
	const RuleSet *rules = amend_rules_of(copy->extract);
	const SourceTable *name = ddl_source_table(model);
	const char *reason = psprintf("it is made from %s", relation_label(name->name));

	if (rules_line_for(rules, &copy->table) == NULL)
		return;
	if (rules->options.prunes && rules_exclude(rules, name))
		amend_exclude(copy->extract, &copy->table, reason);
	else if (wanted != NULL)
		amend_restrict(copy->extract, &copy->table, copy->parents, wanted, reason);
}

static const TableRules *
rules_of(const Copy *copy, Oid model)
{
	const RuleSet *extract = amend_rules_of(copy->extract);
	const TableRules *rules = protection_of(extract, model);

	return rules ? rules
				 : protection_under(extract, ddl_source_table(model), protection_parents(model));
}

/* The one column that a result copies, if that is the model's too; else NULL. */
static const char *
copied_column(Lineage lineage, Oid model)
{
	const char *column = NULL;

	foreach_ptr (const Origin, origin, lineage.origins)
	{
		if (lineage.is_computed ||
			!same_name(origin->column, ((const Origin *) linitial(lineage.origins))->column))
			return NULL;
		column = origin->table == model ? origin->column : column;
	}
	return column;
}

static bool
shows_hidden(Lineage lineage, Oid model, const TableRules *rules)
{
	foreach_ptr (const Origin, origin, lineage.origins)
		if (origin->table == model &&
			(origin->column ? rows_hide(rules, origin->column) : rows_hide_any(rules)))
			return true;
	return false;
}

static bool
all_listed(List *names, List *wanted)
{
	foreach_ptr (const char, name, wanted)
		if (!text_is_listed(names, name))
			return false;
	return true;
}

static void
protect_created(Copy *copy, const CreateStmt *create)
{
	foreach_node (RangeVar, parent, create->inhRelations)
		if (OidIsValid(RangeVarGetRelid(parent, NoLock, true)))
			copy->parents = lappend_oid(copy->parents, RangeVarGetRelid(parent, NoLock, true));
	foreach_oid (parent, create->partbound ? NIL : copy->parents)
		protect(copy, parent, NULL);
	foreach_ptr (Node, element, create->tableElts)
	{
		Oid model = IsA(element, TableLikeClause)
						? RangeVarGetRelid(((TableLikeClause *) element)->relation, NoLock, true)
						: InvalidOid;

		if (OidIsValid(model))
			protect(copy, model, rules_of(copy, model));
	}
}

/* A mask or filter fits if the copy has all that it reads.  If not, the values or rows stay behind.
 */
static void
protect_selected(const Copy *copy, Query *query, List *names, Oid model)
{
	const TableRules *rules = rules_of(copy, model);
	TableRules wanted = {0};
	List *same = NIL;
	List *hidden = NIL;

	foreach_node (TargetEntry, entry, rows_are_partial(rules) ? query->targetList : NIL)
	{
		char *name = entry->resno <= list_length(names) ? strVal(list_nth(names, entry->resno - 1))
														: entry->resname;
		Lineage lineage = lineage_of_column(query, entry->resno);

		if (same_name(copied_column(lineage, model), name))
			same = lappend(same, name);
		if (shows_hidden(lineage, model, rules))
			hidden = lappend(hidden, name);
	}
	foreach_ptr (char, name, hidden)
	{
		const ColumnMap *mask = text_is_listed(same, name) ? rows_map_for(rules, name) : NULL;

		if (mask != NULL && all_listed(same, term_columns(mask->term)))
			wanted.colmap = lappend(wanted.colmap, unconstify(ColumnMap *, mask));
		else
			wanted.colsexcept = lappend(wanted.colsexcept, name);
	}
	wanted.filters = all_listed(same, rows_filtered_by(rules))
						 ? rules->filters
						 : list_make1(&(RowFilter){term_create(TERM_NUMBER, "0", NIL)});
	protect(copy, model, &wanted);
}

static void
protect_queried(const Copy *copy, const CreateTableAsStmt *create)
{
	Query *query = castNode(Query, create->query);

	if (query->commandType == CMD_UTILITY)
	{
		CachedPlanSource *prepared =
			FetchPreparedStatement(castNode(ExecuteStmt, query->utilityStmt)->name, true)
				->plansource;

		(void) CachedPlanGetTargetList(prepared, NULL); /* analyzes it again if need be */
		if (list_length(prepared->query_list) != 1)
			return;
		query = copyObject(linitial_node(Query, prepared->query_list));
	}
	foreach_oid (model, lineage_tables(query))
		protect_selected(copy, query, create->into->colNames, model);
}

void
copies_protect(const Node *executed)
{
	const CreateTableAsStmt *queried = create_as_within(executed);
	const RangeVar *name = IsA(executed, CreateStmt) ? ((const CreateStmt *) executed)->relation
						   : queried && queried->objtype == OBJECT_TABLE ? queried->into->rel
																		 : NULL;

	foreach_ptr (const char, extract,
				 name && name->relpersistence != RELPERSISTENCE_TEMP ? amend_guarding_extracts()
																	 : NIL)
	{
		Oid schema = RangeVarGetCreationNamespace(name);
		Copy copy = {
			extract,
			{get_database_name(MyDatabaseId), {get_namespace_name(schema), name->relname}}};

		if (isAnyTempNamespace(schema) || OidIsValid(get_relname_relid(name->relname, schema)))
			return;
		if (queried != NULL)
			protect_queried(&copy, queried);
		else
			protect_created(&copy, (const CreateStmt *) executed);
	}
}
