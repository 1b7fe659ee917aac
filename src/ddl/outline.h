/*
 * outline.h
 *		Every name in a statement, and the objects that the statement acts on.
 *
 * One walk over the raw tree finds them, without any catalog.  Binding then gives each name its
 * entry in a ResolvedNames.  Two texts that differ only in their names have outlines of the same
 * form, slot for slot, which is how an edit is found and checked.
 */
#ifndef DDLGATE_DDL_OUTLINE_H
#define DDLGATE_DDL_OUTLINE_H

#include "ddl/resolved_names.h"

#define ANY_ARITY (-1)

typedef enum NameRole
{
	ROLE_REFERENCE,
	ROLE_BASE,		  /* what the statement acts on, or that object's table */
	ROLE_QUERY_TABLE, /* a table in the query of CREATE TABLE AS */
	ROLE_NEW_NAME,	  /* of its owner, after RENAME TO */
	ROLE_NEW_SCHEMA	  /* of its owner, after SET SCHEMA */
} NameRole;

/* One name, where it stands. */
typedef struct NameSlot
{
	NameKind kind;
	NameRole role;
	int number; /* in the outline, from 0 */

	/* As written.  A literal's whole string is its name. */
	const char *database;
	const char *schema;
	const char *name;
	int location; /* of its first token if the tree tells, else -1 */

	/* What holds it in the tree: one of these, or none if the text only implies it. */
	RangeVar *range;
	List *names;
	char **word;
	int leading;  /* items at the start of names that are no part of it: an access method */
	int trailing; /* likewise at the end, such as a column */

	/* Where an alias for it would be kept. */
	Alias **alias;
	ResTarget *column;

	/* What else picks the object. */
	int arity;				   /* of a call */
	ObjectWithArgs *signature; /* of a routine or operator that is named with one */
	const char *method;		   /* of an operator class or family; NULL for btree or hash */
	ObjectType objtype;		   /* of a NAME_GLOBAL */
	const char *implied_schema;

	bool creates;
	bool unqualifiable;	 /* found through the search_path, with no room for a schema */
	bool echo;			 /* the grammar copied it from another name, so it has no token */
	bool in_from;		 /* a query's table or function that has no alias */
	bool names_column;	 /* a function or type that an output column is named after */
	bool whole_row;		 /* such a table, whose name alone is used as a value */
	bool may_be_created; /* looked up once the statement's own objects exist */
	bool attaches;		 /* to its parent; else it is that parent's partition already */

	/*
	 * A member's or new sequence's table; a new name's object; a qualifier's table; the function
	 * that takes a literal.
	 */
	struct NameSlot *owner;
	List *namesakes; /* what a qualifier can see by its name, nearest first; NULL for an alias */
	struct NameSlot *parent;   /* of a partition */
	struct NameSlot *creation; /* the slot that creates what it refers to */

	/* A literal's type or place among the arguments, and the names in it with their offsets. */
	Oid literal_type;
	int argument;
	List *inner;
	int inner_end;

	bool binding;			/* being bound: stops the recursion if names refer to each other */
	const NameEntry *entry; /* once bound; a qualifier, path schema or literal has none */
} NameSlot;

/* One of the objects that a statement acts on. */
typedef struct DdlSubject
{
	const char *optype;
	const char *objtype;
	NameSlot *own;
	NameSlot *new_name; /* or its new schema */
	int first_slot;		/* its names run from here to the next subject's */
	bool unnamed;		/* the server has yet to name it, so own is its table */
	bool cluster_wide;
	bool never;
} DdlSubject;

typedef struct Outline
{
	List *slots;	/* of NameSlot */
	List *subjects; /* of DdlSubject */
	bool if_exists;
	bool renames;
	List *aliases;		  /* of char *: every name that a query gives to something in FROM */
	List *new_columns;	  /* of char * */
	bool borrows_columns; /* a new table has others besides: LIKE, INHERITS, OF */
	bool uses_attributes; /* an expression may spell out a composite value, or take one apart */
	List *session_users;  /* of RoleSpec */
	List *from_current;	  /* of VariableSetStmt */
} Outline;

/* user is whom CURRENT_USER stands for, or NULL. */
extern Outline *outline_of(Node *tree, const char *user);

/* Bind from this database's catalogs, and return their answers. */
extern ResolvedNames *outline_bind(Outline *outline, const char *user);
extern void outline_bind_from(Outline *outline, ResolvedNames *resolved);

/* The ancestors that a partition of a bound table has. */
extern List *ancestors_under(const NameSlot *parent);

/* The slots, with the names in each literal in place of the literal. */
extern List *outline_names(const Outline *outline);

#endif
