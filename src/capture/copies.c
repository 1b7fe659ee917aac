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
#include "miscadmin.h"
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
	return protection_under(amend_rules_of(copy->extract), ddl_source_table(model),
							protection_parents(model));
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

/* The model's own rules fit if the copy has all that they read, under the same names. */
static void
protect_selected(const Copy *copy, const CreateTableAsStmt *create, Oid model)
{
	const TableRules *rules = rules_of(copy, model);
	List *names = create->into->colNames;
	List *same = NIL;
	List *hidden = NIL;
	bool fits = true;

	foreach_node (TargetEntry, entry, castNode(Query, create->query)->targetList)
	{
		char *name = entry->resno <= list_length(names) ? strVal(list_nth(names, entry->resno - 1))
														: entry->resname;
		const char *origin = entry->resorigtbl == model && !entry->resjunk
								 ? get_attname(model, entry->resorigcol, true)
								 : NULL;

		if (same_name(origin, name))
			same = lappend(same, name);
		if (origin != NULL && rows_hide(rules, origin))
			hidden = lappend(hidden, name);
	}
	foreach_ptr (const char, name, rows_read(rules))
		fits &= text_is_listed(same, name);
	if (fits)
		protect(copy, model, rules);
	foreach_ptr (char, name, hidden)
		if (!fits || !text_is_listed(same, name))
			protect(copy, model, &(TableRules){.colsexcept = list_make1(name)});
}

static void
protect_queried(const Copy *copy, const CreateTableAsStmt *create)
{
	List *models = NIL;

	foreach_node (TargetEntry, entry, castNode(Query, create->query)->targetList)
		if (OidIsValid(entry->resorigtbl) && !entry->resjunk)
			models = list_append_unique_oid(models, entry->resorigtbl);
	foreach_oid (model, models)
		protect_selected(copy, create, model);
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
