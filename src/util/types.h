/*
 * types.h
 *		The types that a type is made of.
 */
#ifndef DDLGATE_UTIL_TYPES_H
#define DDLGATE_UTIL_TYPES_H

#include "nodes/pg_list.h"

/* The OIDs of a type and of all that its values can hold, however deeply they are nested. */
extern List *type_parts(Oid type);

/* Whether it is regclass or one of its kin. */
extern bool type_names_object(Oid type);

/* Whether that is so of any of its parts. */
extern bool type_holds_object(Oid type);

#endif
