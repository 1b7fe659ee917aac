/*
 * neighbours.c
 *		What pg_repack and pg_cron do that belongs to one server.
 *
 * pg_repack works in its own schema.  Outside it, it makes only a trigger of a fixed name, and
 * indexes that are named after the OIDs of those that they replace.  It qualifies every name.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/extension.h"
#include "nodes/parsenodes.h"
#include "utils/lsyscache.h"

#include "publish/neighbours.h"
#include "util/qualified_name.h"

#define REPACK_SCHEMA "repack"
#define REPACK_TRIGGER "repack_trigger"
#define REPACK_INDEX_PREFIX "index_"

static bool
has_repack(void)
{
	return OidIsValid(get_extension_oid("pg_repack", true));
}

static bool
in_work_schema(const RangeVar *relation)
{
	return relation != NULL && same_name(relation->schemaname, REPACK_SCHEMA);
}

static bool
is_work_name(List *parts)
{
	return list_length(parts) >= 2 && strcmp(strVal(linitial(parts)), REPACK_SCHEMA) == 0;
}

static bool
is_work_index(const char *name)
{
	const char *number =
		name != NULL && strncmp(name, REPACK_INDEX_PREFIX, strlen(REPACK_INDEX_PREFIX)) == 0
			? name + strlen(REPACK_INDEX_PREFIX)
			: "";

	return number[strspn(number, "0123456789")] == '\0' && atooid(number) >= FirstNormalObjectId &&
		   get_rel_relkind(atooid(number)) == RELKIND_INDEX;
}

static bool
is_dropped_work(ObjectType type, Node *object)
{
	if (type == OBJECT_TYPE)
		return is_work_name(castNode(TypeName, object)->names);
	if (type == OBJECT_TRIGGER)
		return strcmp(strVal(llast(castNode(List, object))), REPACK_TRIGGER) == 0;
	return (type == OBJECT_TABLE || type == OBJECT_INDEX) &&
		   (is_work_name(castNode(List, object)) ||
			(type == OBJECT_INDEX && is_work_index(strVal(llast((List *) object)))));
}

static bool
drops_only_work(const DropStmt *drop)
{
	foreach_ptr (Node, object, drop->objects)
		if (!is_dropped_work(drop->removeType, object))
			return false;
	return true;
}

static bool
alters_work(const AlterTableStmt *alter)
{
	const AlterTableCmd *command = list_length(alter->cmds) == 1 ? linitial(alter->cmds) : NULL;

	return in_work_schema(alter->relation) ||
		   (command != NULL && command->subtype == AT_EnableAlwaysTrig &&
			strcmp(command->name, REPACK_TRIGGER) == 0);
}

static bool
looks_like_repack(const Node *tree)
{
	switch (nodeTag(tree))
	{
		case T_CreateStmt:
			return in_work_schema(((const CreateStmt *) tree)->relation);
		case T_CreateTableAsStmt:
			return in_work_schema(((const CreateTableAsStmt *) tree)->into->rel);
		case T_CompositeTypeStmt:
			return in_work_schema(((const CompositeTypeStmt *) tree)->typevar);
		case T_CreateSeqStmt:
			return in_work_schema(((const CreateSeqStmt *) tree)->sequence);
		case T_AlterSeqStmt:
			return in_work_schema(((const AlterSeqStmt *) tree)->sequence);
		case T_IndexStmt:
			return in_work_schema(((const IndexStmt *) tree)->relation) ||
				   is_work_index(((const IndexStmt *) tree)->idxname);
		case T_CreateTrigStmt:
			return is_work_name(((const CreateTrigStmt *) tree)->funcname);
		case T_AlterTableStmt:
			return alters_work((const AlterTableStmt *) tree);
		case T_DropStmt:
			return drops_only_work((const DropStmt *) tree);
		default:
			return false;
	}
}

bool
neighbour_owns_statement(const Node *tree)
{
	return looks_like_repack(tree) && has_repack();
}

bool
neighbour_owns_table(Oid relid)
{
	const char *schema = get_namespace_name(get_rel_namespace(relid));
	Oid extension =
		same_name(schema, "cron") ? getExtensionOfObject(RelationRelationId, relid) : InvalidOid;

	return OidIsValid(extension) ? same_name(get_extension_name(extension), "pg_cron")
								 : same_name(schema, REPACK_SCHEMA) && has_repack();
}
