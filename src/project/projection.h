/*
 * projection.h
 *		Which of a table's rows go on, and with which values.
 *
 * It works on rows of the wire, so one object serves an extract's stream and copies, a replicat,
 * and verify.
 */
#ifndef DDLGATE_PROJECT_PROJECTION_H
#define DDLGATE_PROJECT_PROJECTION_H

#include "project/program.h"

typedef struct ProjectedColumn
{
	int input;		  /* the column that it copies, or -1 */
	Program *program; /* or else this */
} ProjectedColumn;

typedef struct Projection
{
	RowShape shape;
	WireTable table; /* as it comes out */
	ProjectedColumn *outputs;
	List *tests;				 /* of RowTest */
	List *settings;				 /* of Setting: those to pin while it runs */
	bool varies;				 /* an expression may run a user's code that reads or writes */
	bool skips_varying;			 /* set by the caller: such columns are not computed */
	Circumstances circumstances; /* set by the caller for each change, if it varies */
} Projection;

typedef struct RowTest
{
	const RowFilter *filter;
	Program *program;
	bool judges_changes;
} RowTest;

typedef enum Passage
{
	PASSAGE_NONE,
	PASSAGE_EXACT,
	PASSAGE_LOOSE /* the target may or may not have the row that is updated or deleted */
} Passage;

/*
 * On an extract, COLMAP's columns replace those of their names.  On a replicat, those that it
 * computes follow the source's.  Raises an error if an expression does not fit the table.
 */
extern Projection *projection_create(const TableRules *rules, const RowShape *shape);

/* The source's columns and then a replicat's own, without compiling anything. */
extern WireTable projection_widen(const TableRules *rules, const WireTable *table);

/* The name of the column that a replicat computes for an entry of COLMAP. */
extern char *projection_column_name(const ColumnMap *map);

#endif
