/*
 * object_list.h
 *		The objects of one end, with their definitions.
 */
#ifndef DDLGATE_COMPARE_OBJECT_LIST_H
#define DDLGATE_COMPARE_OBJECT_LIST_H

#include "compare/comparison.h"
#include "serve/defined.h"

typedef struct DefinedObject
{
	Oid catalog;
	Oid id;
	Oid root;			/* the table that owns it, or else itself */
	QualifiedName name; /* a schema has only the first part, an extension only the second */
	List *items;		/* of DefinedItem: the whole, and then its parts */
	bool is_matched;
} DefinedObject;

/* Both give a list of DefinedObject without items, in the order of their names. */
extern List *objects_there(const Comparison *comparison);
extern List *objects_here(void);

/* Of such a list, those of one catalog that have a name. */
extern List *objects_named(List *objects, Oid catalog, QualifiedName name);

/* Give some objects of one catalog their items. */
extern void objects_describe_there(const Comparison *comparison, List *objects);
extern void objects_describe_here(List *objects);

#endif
