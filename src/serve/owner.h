/*
 * owner.h
 *		On the source: the role whose object a statement of a load defines.
 */
#ifndef DDLGATE_SERVE_OWNER_H
#define DDLGATE_SERVE_OWNER_H

#include "ddl/statement.h"

/*
 * The role whose code the statement may evaluate, or whose rights it hands out; NULL if there is
 * none.  For most CREATEs it is NULL too: the ALTER ... OWNER TO that follows tells.
 */
extern const char *owner_of(const DdlStatement *statement);

/* False for NULL. */
extern bool owner_is_superuser(const char *role);

#endif
