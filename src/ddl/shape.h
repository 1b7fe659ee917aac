/*
 * shape.h
 *		Telling a table's indexes, constraints, sequences and statistics apart without their names.
 */
#ifndef DDLGATE_DDL_SHAPE_H
#define DDLGATE_DDL_SHAPE_H

#include "ddl/resolved_names.h"

/* How objects of one form are numbered. */
typedef enum ShapeOrder
{
	SHAPE_BY_CREATION,
	SHAPE_BY_DEFINITION,
	SHAPE_AMONG_NEW /* by definition, and counting only what this transaction made */
} ShapeOrder;

/* The shapes of the table that was last asked about, for a caller that asks about many objects. */
typedef struct ShapeMemo
{
	ShapeOrder order;
	Oid catalog;
	Oid owner;
	List *members;
} ShapeMemo;

/* Whether a name ends as those that the server chooses do. */
extern bool name_looks_chosen(const char *name);

/* Whether this transaction made an index, sequence, constraint or statistics object. */
extern bool shape_is_new(Oid catalog, Oid object);

/* InvalidOid if the object belongs to no table, or to no domain. */
extern Oid shape_table_of(Oid catalog, Oid object);
extern Oid shape_domain_of(Oid catalog, Oid object);

/*
 * The shape of one of a table's objects or NULL, and the object that has a shape or InvalidOid.
 * catalog is that of the object, or pg_type if the owner is a domain.
 */
extern char *shape_in(ShapeMemo *memo, Oid catalog, Oid owner, Oid object);
extern Oid shape_find(ShapeMemo *memo, Oid catalog, Oid owner, const char *shape);

/* The same for the shapes in a name's entry. */
extern void shape_describe(NameEntry *entry, Oid catalog, Oid object);
extern Oid shape_find_entry(const NameEntry *entry, Oid catalog, Oid owner);

/* All NULL if the table has none of that shape. */
extern QualifiedName shape_find_statistics(const NameEntry *entry, Oid table);

#endif
