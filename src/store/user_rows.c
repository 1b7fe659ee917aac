/*
 * user_rows.c
 *		Which rows of a relation are its users', rather than an extension's.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"

#include "store/catalog.h"
#include "store/user_rows.h"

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
	return single_value(rows);
}
