/*
 * bounds.c
 *		Partition bounds that are expressions.
 *
 * Any expression may stand in FOR VALUES, and is evaluated once.  The result travels in the facts.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/bounds.h"
#include "ddl/clauses.h"
#include "publish/session.h"

static bool
has_expression(List *values)
{
	foreach_ptr (const Node, value, values)
	{
		if (IsA(value, TypeCast))
			value = ((const TypeCast *) value)->arg;

		/* A column reference is MINVALUE or MAXVALUE. */
		if (!IsA(value, A_Const) && !IsA(value, ColumnRef))
			return true;
	}
	return false;
}

bool
bound_is_computed(Node *tree)
{
	RangeVar *partition;
	PartitionBoundSpec **bound = ddl_partition_bound(tree, &partition);

	return bound &&
		   (has_expression((*bound)->listdatums) || has_expression((*bound)->lowerdatums) ||
			has_expression((*bound)->upperdatums));
}

/* NULL if IF EXISTS or IF NOT EXISTS left the statement with nothing to do. */
char *
bound_as_stored(const Frame *frame)
{
	RangeVar *partition;
	HeapTuple tuple;
	Oid relid;
	Datum bound;
	bool isnull;
	char *clause = NULL;

	if (!frame->changed || ddl_partition_bound(frame->tree, &partition) == NULL)
		return NULL;
	relid = frame->kind == T_AlterTableStmt
				? RangeVarGetRelid(partition, NoLock, false)
				: get_relname_relid(partition->relname, RangeVarGetCreationNamespace(partition));
	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	if (!HeapTupleIsValid(tuple))
		return NULL;
	bound = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relpartbound, &isnull);
	if (!isnull)
	{
		int nest_level = session_write_portably();

		clause =
			TextDatumGetCString(DirectFunctionCall2(pg_get_expr, bound, ObjectIdGetDatum(relid)));
		AtEOXact_GUC(false, nest_level);
	}
	ReleaseSysCache(tuple);
	return clause;
}
