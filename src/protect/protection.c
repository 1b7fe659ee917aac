/*
 * protection.c
 *		What an extract holds back of a table, whichever of its ancestors the rules name.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "protect/protection.h"
#include "rules/compiled.h"
#include "util/catalog_rows.h"

List *
protection_parents(Oid relid)
{
	List *parents = NIL;

	foreach_ptr (HeapTupleData, row,
				 catalog_rows(InheritsRelationId, InheritsRelidSeqnoIndexId,
							  Anum_pg_inherits_inhrelid, relid))
		parents = lappend_oid(parents, ((Form_pg_inherits) GETSTRUCT(row))->inhparent);
	return parents;
}

static void
restrict_by(const RuleSet *extract, TableRules *rules, List *parents)
{
	parents = list_copy(parents);
	for (int i = 0; i < list_length(parents); i++)
	{
		const NameLine *line = rules_line_for(extract, ddl_source_table(list_nth_oid(parents, i)));

		if (line != NULL)
			(void) rows_restrict(rules, &line->rows);
		parents = list_concat_unique_oid(parents, protection_parents(list_nth_oid(parents, i)));
	}
}

TableRules *
protection_under(const RuleSet *extract, const SourceTable *table, List *parents)
{
	const NameLine *line = rules_line_for(extract, table);
	TableRules *rules = palloc(sizeof(TableRules));

	*rules = line ? line->rows : extract->compiled->next_rows;
	restrict_by(extract, rules, parents);
	return rules;
}

static bool
reads_hidden(const TableRules *rules, TupleDesc columns, const char *expression)
{
	Bitmapset *read = NULL;

	pull_varattnos(stringToNode(expression), 1, &read);
	for (int i = -1; (i = bms_next_member(read, i)) >= 0;)
	{
		int number = i + FirstLowInvalidHeapAttributeNumber;

		if (number > 0 && rows_hide(rules, NameStr(TupleDescAttr(columns, number - 1)->attname)))
			return true;
	}
	return false;
}

static void
withhold_generated(TableRules *rules, Oid relid)
{
	Relation table = RelationIdGetRelation(relid);
	TupleDesc columns = RelationGetDescr(table);

	for (int i = 0; columns->constr != NULL && i < columns->constr->num_defval; i++)
	{
		const AttrDefault *expression = &columns->constr->defval[i];
		Form_pg_attribute column = TupleDescAttr(columns, expression->adnum - 1);

		if (column->attgenerated && reads_hidden(rules, columns, expression->adbin))
			rules->colsexcept =
				lappend(list_copy(rules->colsexcept), pstrdup(NameStr(column->attname)));
	}
	RelationClose(table);
}

TableRules *
protection_of(const RuleSet *extract, Oid relid)
{
	TableRules *rules = rules_for_table(extract, ddl_source_table(relid));

	if (rules == NULL || !extract->options.protects)
		return rules;
	restrict_by(extract, rules, protection_parents(relid));
	if (rows_are_partial(rules))
		withhold_generated(rules, relid);
	return rules;
}
