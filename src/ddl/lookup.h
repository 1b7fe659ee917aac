/*
 * lookup.h
 *		What this database's catalogs say of a name.
 *
 * Nothing here locks a user's object, checks a privilege, or raises an error for a name that is
 * not there.  The server's own look-ups do all three.
 */
#ifndef DDLGATE_DDL_LOOKUP_H
#define DDLGATE_DDL_LOOKUP_H

#include "ddl/outline.h"

/* The schema's OID, or InvalidOid.  TEMP_SCHEMA is this connection's. */
extern Oid lookup_schema(const char *name);

/* The schema's name, TEMP_SCHEMA for a temporary one, or NULL if it is gone. */
extern const char *schema_name(Oid schema);

/*
 * The object of the slot's kind that has the name in the schema, or InvalidOid.  A routine or
 * operator must fit the slot's arity, and its signature if the path to read that by is given.
 */
extern Oid lookup_object(const NameSlot *slot, Oid schema, const char *name, const List *path);

/* The first schema of a list of OIDs that has such an object, or InvalidOid. */
extern Oid lookup_first_schema(const NameSlot *slot, const List *path);

/* A table's trigger, constraint, policy or rule, or a domain's constraint. */
extern Oid lookup_member(NameKind kind, NameKind owner_kind, Oid owner, const char *name);

/* The table of an index or owned sequence, or InvalidOid. */
extern Oid lookup_owning_table(Oid relid);

/* The schema that an extension is installed in, or NULL if it is not. */
extern const char *lookup_extension_schema(const char *extension);

/* The type's name if it is in that schema, else NULL. */
extern const char *lookup_type_name(Oid type, const char *schema);

/* For NameEntry.literal_types. */
extern List *lookup_literal_types(const NameSlot *slot, Oid schema, List *known);

#endif
