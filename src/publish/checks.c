/*
 * checks.c
 *		Constraints that only the source can judge.
 *
 * The two ends know a constraint by its name.  One that the server named after its table, which
 * mapping may rename, is known by its columns instead.  All this works under a historic snapshot.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "ddl/shape.h"
#include "publish/checks.h"
#include "util/catalog_rows.h"
#include "util/text.h"
#include "util/types.h"

typedef struct Check
{
	char *name;
	const char *key;
	bool valid;
} Check;

static const char *
key_of(HeapTuple tuple)
{
	Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(tuple);
	StringInfoData key;
	bool isnull;
	Datum numbers = SysCacheGetAttr(CONSTROID, tuple, Anum_pg_constraint_conkey, &isnull);
	ArrayType *columns = isnull ? NULL : DatumGetArrayTypeP(numbers);

	if (!name_looks_chosen(NameStr(constraint->conname)))
		return pstrdup(NameStr(constraint->conname));
	initStringInfo(&key);
	appendStringInfo(&key, "%s %c on", OidIsValid(constraint->conrelid) ? "table" : "domain",
					 constraint->contype);
	for (int i = 0; columns && i < ArrayGetNItems(ARR_NDIM(columns), ARR_DIMS(columns)); i++)
		appendStringInfo(
			&key, " %s",
			get_attname(constraint->conrelid, ((int16 *) ARR_DATA_PTR(columns))[i], false));
	return key.data;
}

/*
 * The bound that a detach left on a hash partition names the parent by an OID, which may be gone.
 */
static bool
tests_hash_bound(Node *node, void *context)
{
	if (node == NULL)
		return false;
	return (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_SATISFIES_HASH_PARTITION) ||
		   expression_tree_walker(node, tests_hash_bound, context);
}

static bool
may_fail_lawfully(HeapTuple tuple)
{
	Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(tuple);
	bool isnull;
	Datum expression = SysCacheGetAttr(CONSTROID, tuple, Anum_pg_constraint_conbin, &isnull);
	Node *tree;

	if (!constraint->convalidated)
		return constraint->contype != CONSTRAINT_FOREIGN;
	tree = isnull ? NULL : stringToNode(TextDatumGetCString(expression));
	return contain_mutable_functions(tree) || tests_hash_bound(tree, NULL);
}

/* A list of Check.  One of the two OIDs is invalid. */
static List *
find_checks(Oid table, Oid domain)
{
	List *constraints = OidIsValid(table)
							? catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
										   Anum_pg_constraint_conrelid, table)
							: catalog_rows(ConstraintRelationId, ConstraintTypidIndexId,
										   Anum_pg_constraint_contypid, domain);
	List *checks = NIL;

	foreach_ptr (HeapTupleData, tuple, constraints)
	{
		Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(tuple);
		Check *check;

		if (!may_fail_lawfully(tuple))
			continue;
		check = palloc(sizeof(Check));
		*check =
			(Check){pstrdup(NameStr(constraint->conname)), key_of(tuple), constraint->convalidated};
		checks = lappend(checks, check);
	}
	return checks;
}

List *
checks_list(Relation table)
{
	Oid rewritten =
		table->rd_rel->relrewrite; /* the heap that a rewrite fills has no constraints */
	List *checks =
		find_checks(OidIsValid(rewritten) ? rewritten : RelationGetRelid(table), InvalidOid);
	ListCell *cell;

	foreach_oid (part, type_parts(table->rd_rel->reltype))
		if (get_typtype(part) == TYPTYPE_DOMAIN)
			checks = list_concat(checks, find_checks(InvalidOid, part));
	foreach (cell, checks)
		lfirst(cell) = unconstify(char *, ((Check *) lfirst(cell))->key);
	return checks;
}

List *
checks_waived(Oid table, Oid domain, List *source_checks, bool old_rows)
{
	List *names = NIL;

	foreach_ptr (const Check, check,
				 source_checks != NIL || old_rows ? find_checks(table, domain) : NIL)
	{
		if (text_is_listed(source_checks, check->key) || (old_rows && !check->valid))
			names = lappend(names, check->name);
	}
	return names;
}
