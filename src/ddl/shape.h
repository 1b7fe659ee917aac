/*
 * shape.h
 *		Shapes of a domain's constraints and of statistics.  statement.h has the other calls.
 */
#ifndef DDLGATE_DDL_SHAPE_H
#define DDLGATE_DDL_SHAPE_H

#include "ddl/statement.h"

/* Whether a name ends as those that the server chooses do. */
extern bool name_looks_chosen(const char *name);

/* NULL if it is gone. */
extern char *shape_of_constraint(Oid constraint);
extern Oid shape_find_in_domain(Oid domain, const char *shape);

extern char *shape_of_statistics(Oid table, Oid statistics);

/* All NULL if the table has none of that shape. */
extern QualifiedName shape_find_statistics(Oid table, const char *shape);

#endif
