/*
 * user_rows.c
 *		Which rows of a relation are its users', rather than an extension's.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/extension.h"
#include "miscadmin.h"

#include "store/catalog.h"
#include "store/user_rows.h"
#include "util/catalog_rows.h"

bool
relation_was_added(Oid relid)
{
	return catalog_is_current() &&
		   catalog_rows(catalog_table("added_member"), InvalidOid, 1, relid) != NIL;
}

void
relation_note_membership(const AlterExtensionContentsStmt *statement)
{
	const char *id;

	if (creating_extension || IsBinaryUpgrade ||
		(statement->objtype != OBJECT_TABLE && statement->objtype != OBJECT_SEQUENCE) ||
		!catalog_is_current())
		return;
	id =
		psprintf("%u", RangeVarGetRelid(makeRangeVarFromNameList(castNode(List, statement->object)),
										NoLock, true));
	catalog_execute(
		statement->action > 0
			? "INSERT INTO ddlgate.added_member SELECT $1::oid EXCEPT TABLE ddlgate.added_member"
			: "DELETE FROM ddlgate.added_member WHERE relid = $1::oid",
		1, &id);
}

const char *
relation_user_rows(Oid relid)
{
	const char *id;
	List *rows;

	if (!OidIsValid(getExtensionOfObject(RelationRelationId, relid)))
		return "";
	id = psprintf("%u", relid);
	rows = catalog_query("SELECT extcondition[array_position(extconfig, $1::oid)]"
						 " FROM pg_extension WHERE $1::oid = ANY (extconfig)",
						 1, &id);
	return rows == NIL && relation_was_added(relid) ? "" : single_value(rows);
}
