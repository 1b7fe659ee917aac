/*
 * ddl_chosen.c
 *		Giving what a statement has just made the numbered names that it got on the source.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "commands/tablecmds.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "apply/ddl/ddl_job.h"

static bool
is_new(const ChosenName *chosen, Oid object)
{
	int cache = CONSTROID;
	HeapTuple tuple;
	bool ours;

	/* A concurrent build's last transaction writes only pg_index. */
	if (!chosen->constraint)
		cache = get_rel_relkind(object) == RELKIND_SEQUENCE ? RELOID : INDEXRELID;
	tuple = SearchSysCache1(cache, ObjectIdGetDatum(object));
	if (!HeapTupleIsValid(tuple))
		return false;
	ours = TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple->t_data));
	ReleaseSysCache(tuple);
	return ours;
}

static bool
is_taken(const ChosenName *chosen, Oid table)
{
	if (chosen->constraint)
		return ConstraintNameIsUsed(CONSTRAINT_RELATION, table, chosen->name);
	return OidIsValid(get_relname_relid(chosen->name, get_rel_namespace(table)));
}

/* InvalidOid unless it is here under the source's name, which its objects' names derive from. */
static Oid
like_named_table(const RuleSet *rules, const SourceTable *source)
{
	const TableRules *mapped =
		rules->options.ignore_mapping ? NULL : rules_for_table(rules, source);
	const QualifiedName *target = mapped ? &mapped->target : &source->name;

	if (strcmp(target->name, source->name.name) != 0)
		return InvalidOid;
	return get_relname_relid(target->name, get_namespace_oid(target->schema, true));
}

static void
adopt_name(const Applier *applier, ChosenName chosen)
{
	Oid catalog = chosen.constraint ? ConstraintRelationId : RelationRelationId;
	Oid table = like_named_table(applier->rules, chosen.table);
	Oid object = ddl_find_by_shape(catalog, table, chosen.shape);

	if (!is_new(&chosen, object) || is_taken(&chosen, table))
		return;
	if (chosen.constraint)
		RenameConstraintById(object, chosen.name);
	else
		RenameRelationInternal(object, chosen.name, true,
							   get_rel_relkind(object) != RELKIND_SEQUENCE);
	CommandCounterIncrement();

	chosen.shape = ddl_shape_of(catalog, object, &table);
	chosen.table = ddl_source_table(table);
	publish_chosen(applier->link.provenance, &chosen);
}

void
chosen_adopt(const Applier *applier, List *names)
{
	ListCell *cell;

	foreach (cell, names)
		adopt_name(applier, *(ChosenName *) lfirst(cell));
}
