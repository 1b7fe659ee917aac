/*
 * chosen.c
 *		Names that the server numbered.
 *
 * The server calls an index, sequence or constraint t_id_seq1 if t_id_seq is taken.  What took it
 * may never be on the target: an invalid index, an excluded table, or one that another transaction
 * was dropping just then.  So such names travel in the statement's facts.
 */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "utils/lsyscache.h"

#include "ddl/shape.h"
#include "publish/chosen.h"
#include "wire/record.h"

static const char *
name_of(const ObjectAddress *object)
{
	if (object->classId == RelationRelationId)
		return get_rel_name(object->objectId);

	/* A key's constraint takes its index's name. */
	if (object->classId == ConstraintRelationId &&
		!OidIsValid(get_constraint_index(object->objectId)))
		return get_constraint_name(object->objectId);
	return NULL;
}

List *
chosen_names(List *created)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, created)
	{
		const ObjectAddress *object = lfirst(cell);
		const char *name = name_of(object);
		const char *shape;
		ChosenName *chosen;
		Oid table;

		if (name == NULL || !isdigit((unsigned char) name[strlen(name) - 1]) ||
			!name_looks_chosen(name))
			continue;
		shape = ddl_shape_of(object->classId, object->objectId, &table);
		if (shape == NULL)
			continue;
		chosen = palloc(sizeof(ChosenName));
		*chosen = (ChosenName){ddl_source_table(table), shape, name,
							   object->classId == ConstraintRelationId};
		names = lappend(names, chosen);
	}
	return names;
}
