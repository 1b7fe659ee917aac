/*
 * table_group.h
 *		Source tables with the table that their rows go to, and which values the two must share.
 */
#ifndef DDLGATE_COMPARE_TABLE_GROUP_H
#define DDLGATE_COMPARE_TABLE_GROUP_H

#include "compare/comparison.h"
#include "project/projection.h"
#include "wire/answers.h"
#include "wire/hashes.h"

typedef struct Sender
{
	const LoadTable *table;
	List *columns;			/* of DigestColumn: one for each of the group's */
	Projection *projection; /* of its MAP, which only this end can run; may be NULL */
	Oid role;				/* that runs it */
} Sender;

typedef struct TableGroup
{
	List *senders;	  /* of Sender */
	Oid target;		  /* InvalidOid if there is none */
	const char *name; /* the target's */

	/* Set by group_prepare */
	List *leaves;  /* OIDs of the tables that hold the target's rows */
	List *columns; /* of DigestColumn */
	int64 blocks;  /* on the source */
	bool has_key;
	bool has_own_columns;
	bool tells_senders;		 /* other replicats fill it too, with other literals than these */
	const char *keeps_extra; /* why it may have rows that the source lacks; else NULL */
	bool keeps_old;			 /* updates are not replicated */
	List *withheld;		 /* of char *: columns that the extract withholds, and nothing here fills */
	const char *lacking; /* a column of the source's whose values go nowhere; else NULL */
	const char *varying; /* a column whose value does not follow from the row; else NULL */
	bool is_mapped_apart; /* its MAP computes columns, or takes only those that it names */
	const char *uneven;	  /* a column that only some of the senders fill; else NULL */
} TableGroup;

/* From a list of LoadTable, a list of TableGroup in the same order. */
extern List *groups_form(const Comparison *comparison, List *tables);

/* Raises ERRCODE_FEATURE_NOT_SUPPORTED if the source's table or the target's cannot be hashed. */
extern void group_prepare(const Comparison *comparison, TableGroup *group);

/* The same, but returns false. */
extern bool group_try_prepare(const Comparison *comparison, TableGroup *group);

/* The OIDs of its source tables. */
extern List *group_sources(const TableGroup *group);

#endif
