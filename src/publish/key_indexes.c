/*
 * key_indexes.c
 *		Which unique index the server tied each new foreign key to.
 *
 * It takes the first that fits, in the order of OIDs, which a load or a concurrent rebuild changes.
 * The choice decides which DROP ... CASCADE takes the key along, so it travels among the facts.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "ddl/shape.h"
#include "publish/key_indexes.h"

List *
key_indexes_of(const List *created)
{
	ShapeMemo keys = {.order = SHAPE_AMONG_NEW};
	ShapeMemo indexes = {.order = SHAPE_BY_DEFINITION};
	List *found = NIL;

	foreach_ptr (const ObjectAddress, object, created)
	{
		HeapTuple row = object->classId == ConstraintRelationId
							? SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(object->objectId))
							: NULL;
		Form_pg_constraint key = row ? (Form_pg_constraint) GETSTRUCT(row) : NULL;
		KeyIndex *tie;

		if (key == NULL || key->contype != CONSTRAINT_FOREIGN || OidIsValid(key->conparentid))
			continue;
		tie = palloc(sizeof(KeyIndex));
		*tie = (KeyIndex){ddl_source_table(key->conrelid), NameStr(key->conname),
						  shape_in(&keys, ConstraintRelationId, key->conrelid, key->oid),
						  get_rel_name(key->conindid),
						  shape_in(&indexes, RelationRelationId, key->confrelid, key->conindid)};
		found = lappend(found, tie);
	}
	return found;
}
