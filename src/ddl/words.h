/*
 * words.h
 *		The words that describe a statement: its operation and the type of its object.
 */
#ifndef DDLGATE_DDL_WORDS_H
#define DDLGATE_DDL_WORDS_H

#include "nodes/parsenodes.h"

/* Objects that the server has no ObjectType for. */
#define OBJTYPE_OWNED "OWNED"
#define OBJTYPE_FOREIGN_SCHEMA "FOREIGN SCHEMA"

/* Every value that OPTYPE and OBJTYPE can match, as lists of upper-case strings. */
extern List *ddl_optypes(void);
extern List *ddl_objtypes(void);

extern const char *ddl_objtype_word(ObjectType type);

#endif
