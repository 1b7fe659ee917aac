/*
 * shape.h
 *		Shapes of constraints, a domain's too.  statement.h has the calls for a table's objects.
 */
#ifndef DDLGATE_DDL_SHAPE_H
#define DDLGATE_DDL_SHAPE_H

#include "ddl/statement.h"

/* NULL if it is gone. */
extern char *shape_of_constraint(Oid constraint);
extern Oid shape_find_in_domain(Oid domain, const char *shape);

#endif
