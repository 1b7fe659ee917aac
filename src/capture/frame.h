/*
 * frame.h
 *		One running statement, as the parts of capture share it.
 */
#ifndef DDLGATE_CAPTURE_FRAME_H
#define DDLGATE_CAPTURE_FRAME_H

#include "catalog/objectaddress.h"

#include "publish/publish.h"

typedef struct Frame
{
	struct Frame *outer;
	MemoryContext context; /* outlives the commits of a CONCURRENTLY command */
	NodeTag kind;		   /* of the tree that the server runs */
	bool recorded;		   /* false if it is only watched for its effect on keys and indexes */

	/* These are kept as the statement began, since the server switches them while it works. */
	Oid user;
	const char *search_path;
	bool conforming_strings; /* when its text was parsed */
	CommandId first_command;

	const char *text; /* NULL for a CREATE TABLE AS that has none of its own */
	Node *tree;
	const IntoClause *into;	   /* of a CREATE TABLE AS */
	const char *import_schema; /* of an IMPORT FOREIGN SCHEMA */

	DdlRecord record;
	DdlFacts facts;
	DdlStatement *statement;
	bool global_temp;
	Publication *publication;
	bool changed; /* it has begun to change the catalogs */
	bool finished;

	List *touched; /* OIDs of tables and indexes */
	List *moved;   /* tables whose name or parents it changes, as they were; see renames.c */
	List *created; /* of ObjectAddress */
	List *invalid_indexes;	 /* of QualifiedName: those that it might make valid */
	List *adoptable_indexes; /* OIDs of partitions' invalid ones, which it might attach */
	List *models;			 /* OIDs of the tables whose indexes LIKE copies */
	Oid altered;			 /* the table whose rows it may give values */
	AttrNumber old_columns;	 /* how many that had */
	bool rows_vary;			 /* the target might compute other values in a rewrite */
	bool values_taken;

	/* These are for a CONCURRENTLY command. */
	bool has_committed;
	Oid detach_parent;
	Oid detach_partition;
	const char *index_definition; /* at its first commit */
	List *schemas;				  /* those that it names, as they were when it was described */
} Frame;

#endif
