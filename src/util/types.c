/*
 * types.c
 *		The types that a type is made of.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "util/types.h"

static List *add_parts(List *parts, Oid type);

/* The type cache would lock the table, and so make a walsender wait for a later ALTER TABLE. */
static List *
add_attributes(List *parts, Oid relid)
{
	for (AttrNumber i = 1; SearchSysCacheExists2(ATTNUM, ObjectIdGetDatum(relid), Int16GetDatum(i));
		 i++)
		parts = add_parts(parts, get_atttype(relid, i));
	return parts;
}

static List *
add_parts(List *parts, Oid type)
{
	check_stack_depth();
	if (!OidIsValid(type) || list_member_oid(parts, type))
		return parts;
	parts = lappend_oid(parts, type);
	switch (get_typtype(type))
	{
		case TYPTYPE_DOMAIN:
			return add_parts(
				parts, GetSysCacheOid1(TYPEOID, Anum_pg_type_typbasetype, ObjectIdGetDatum(type)));
		case TYPTYPE_RANGE:
			return add_parts(parts, get_range_subtype(type));
		case TYPTYPE_MULTIRANGE:
			return add_parts(parts, get_multirange_range(type));
		case TYPTYPE_COMPOSITE:
			return add_attributes(parts, get_typ_typrelid(type));
		default:
			return add_parts(parts, get_element_type(type));
	}
}

List *
type_parts(Oid type)
{
	return add_parts(NIL, type);
}

bool
type_names_object(Oid type)
{
	return type == REGCLASSOID || type == REGCOLLATIONOID || type == REGCONFIGOID ||
		   type == REGDICTIONARYOID || type == REGNAMESPACEOID || type == REGOPEROID ||
		   type == REGOPERATOROID || type == REGPROCOID || type == REGPROCEDUREOID ||
		   type == REGROLEOID || type == REGTYPEOID;
}

bool
type_holds_object(Oid type)
{
	foreach_oid (part, type_parts(type))
		if (type_names_object(part))
			return true;
	return false;
}
