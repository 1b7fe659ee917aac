/*
 * cutting.h
 *		A statement from which an extract is cutting parts.
 */
#ifndef DDLGATE_PROTECT_CUTTING_H
#define DDLGATE_PROTECT_CUTTING_H

#include "ddl/outline.h"
#include "mapping/judge.h"

typedef struct Cutting
{
	const RuleSet *extract;
	Verdict *verdict;
	const DdlStatement *statement;
	const NameSlot *table; /* that it acts on */
	Oid relid;			   /* if that exists */
	const TableRules *rules;
	bool has_lost_key; /* a unique constraint was cut */
	List *required;	   /* of char *: the columns that a cut primary key leaves NOT NULL */
	List *edits;
} Cutting;

/* Add a row to the verdict for the text that is cut. */
extern void cutting_note(Cutting *cutting, int start, int end, const char *reason);

/* Why a constraint is cut; NULL if it stays.  column is the one that it is written with, or NULL.
 */
extern const char *cutting_reason_for_constraint(Cutting *cutting, Constraint *constraint,
												 const ColumnDef *column);

/* The same for a whole command of ALTER TABLE, but for ADD COLUMN, which stays. */
extern const char *cutting_reason_for_command(Cutting *cutting, AlterTableCmd *command);

/* Why an index is, which constrains those of a list of IndexElem and the columns in a condition. */
extern const char *cutting_reason_for_index(const Cutting *cutting, List *elements,
											Node *condition);

#endif
