/*
 * literal.h
 *		Strings that name an object: regclass and its kin.
 */
#ifndef DDLGATE_DDL_LITERAL_H
#define DDLGATE_DDL_LITERAL_H

#include "ddl/outline.h"

/* The reg* type that is so written, or InvalidOid. */
extern Oid literal_type_of(const TypeName *type);
extern bool literal_type_exists(Oid type);

/* The reg* type that a built-in function reads its first argument as, though it takes text. */
extern Oid literal_type_read_by(const char *function);

extern bool type_is_textual(const TypeName *type);

/* The names in a string of that type, as unbound slots whose locations count from its start. */
extern List *literal_names(const char *value, Oid type);

#endif
