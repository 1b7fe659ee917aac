/*
 * defined.h
 *		A database's definitions as statements, alike on both ends, for comparing them.
 */
#ifndef DDLGATE_SERVE_DEFINED_H
#define DDLGATE_SERVE_DEFINED_H

#include "wire/buffer.h"

/* Plain SQL.  A row for each object: catalog, oid, schema, name, and the root table it belongs to.
 */
extern const char defined_objects_query[];

/* An object, or a part of it. */
typedef struct DefinedItem
{
	Oid object;
	const char *kind; /* "table", "column", "grant" */
	const char *part; /* which one of its kind; may be empty */
	const char *statement;
	const char *undo; /* a statement that removes it; NULL if a target may have it for its own */
	bool is_whole;	  /* it makes the object */
} DefinedItem;

/* Of DefinedItem, as of the snapshot: for each of a list of OIDs, the whole and then its parts. */
extern List *defined_items(Oid catalog, List *objects);

extern DefinedItem *wire_get_defined_item(WireReader *in);

/* Whether a statement has one of a list of names as a word. */
extern bool defined_mentions(const char *statement, List *names);

/* The kind of an item that only names a column whose values the extract holds back. */
#define DEFINED_HIDDEN_COLUMN "hidden column"

#endif
