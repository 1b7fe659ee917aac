/*
 * reload_table.h
 *		A source table that a call's argument names.
 */
#ifndef DDLGATE_ADMIN_RELOAD_TABLE_H
#define DDLGATE_ADMIN_RELOAD_TABLE_H

#include "remote/source.h"
#include "util/qualified_name.h"

/* Its OID on the source, and then those that hold its rows.  Raises an error unless they are taken.
 */
extern List *table_argument(Source *source, const Replicat *replicat, const char *text,
							QualifiedName *name);

#endif
