/*
 * temp_dependents.c
 *		Permanent objects that depend on temporary ones.
 *
 * A trigger that calls a temporary function, or a function over a temporary table's row, goes when
 * that object does, with no statement to say so, and could not be made on the target anyway.  It
 * is as good as temporary.  Only its dependencies tell, so it is judged after it has been made.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "capture/temp_dependents.h"

/* The dependents of temporary objects that this connection has made, each as key_of() gives it. */
static List *dependents = NIL;

/* These kinds write no rows, so their records can wait. */
bool
temp_dependent_is_possible(const Frame *frame)
{
	static const NodeTag kinds[] = {T_CreateCastStmt,	T_CreateDomainStmt, T_CreateFunctionStmt,
									T_CreatePolicyStmt, T_CreateTrigStmt,	T_DefineStmt,
									T_RuleStmt,			T_ViewStmt};
	Oid schema;
	Oid toast_schema;

	GetTempNamespaceState(&schema, &toast_schema);
	for (size_t i = 0; OidIsValid(schema) && i < lengthof(kinds); i++)
		if (frame->kind == kinds[i])
			return true;
	return false;
}

static bool
is_temporary(const FormData_pg_depend *dependency)
{
	ObjectAddress object = {dependency->refclassid, dependency->refobjid, 0};

	return (object.classId == RelationRelationId || object.classId == ProcedureRelationId ||
			object.classId == TypeRelationId || object.classId == OperatorRelationId) &&
		   isTempNamespace(get_object_namespace(&object));
}

static bool
depends_on_temporary(const ObjectAddress *object)
{
	Relation pg_depend = table_open(DependRelationId, AccessShareLock);
	bool found = false;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object->classId));
	ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object->objectId));
	scan = systable_beginscan(pg_depend, DependDependerIndexId, true, NULL, lengthof(keys), keys);
	while (!found && (tuple = systable_getnext(scan)) != NULL)
		found = is_temporary((Form_pg_depend) GETSTRUCT(tuple));
	systable_endscan(scan);
	table_close(pg_depend, AccessShareLock);
	return found;
}

/* Without the object type, which FUNCTION and ROUTINE spell differently. */
static Node *
key_of(const DdlObject *object)
{
	return (Node *) makeString(psprintf("%s.%s", object->base.schema ? object->base.schema : "",
										object->name.name ? object->name.name : ""));
}

/* Whether the statement, which has run, made such an object. */
bool
temp_dependent_was_made(const Frame *frame)
{
	foreach_ptr (const ObjectAddress, created,
				 temp_dependent_is_possible(frame) ? frame->created : NIL)
		if (depends_on_temporary(created))
		{
			Node *key = key_of(linitial(frame->statement->objects));
			MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

			if (!list_member(dependents, key))
				dependents = lappend(dependents, copyObject(key));
			MemoryContextSwitchTo(caller);
			return true;
		}
	return false;
}

/* Whether it may name one, which the target would not have. */
bool
temp_dependent_is_named(const DdlStatement *statement)
{
	foreach_ptr (DdlObject, object, dependents ? statement->objects : NIL)
		if (strcmp(object->optype, "CREATE") != 0 && list_member(dependents, key_of(object)))
			return true;
	return false;
}
