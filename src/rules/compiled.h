/*
 * compiled.h
 *		The inside of a RuleSet: what the parser builds and the lookups read.
 */
#ifndef DDLGATE_RULES_COMPILED_H
#define DDLGATE_RULES_COMPILED_H

#include "rules/clause.h"
#include "rules/error_codes.h"
#include "rules/name_index.h"
#include "rules/rules.h"

/* A TABLE, MAP or SEQUENCE line, or an exclusion. */
typedef struct NameLine
{
	NamePattern source;
	NamePattern target; /* of a MAP */
	TableRules rows;	/* all but target */
	const char *text;
	const char *place; /* in the text that it was read from, if that was asked for */
} NameLine;

typedef struct Substitution
{
	const char *search; /* folded */
	const char *replacement;
	Filter filter;
	const char *text;
} Substitution;

/* A DDLERROR or REPERROR. */
typedef struct ErrorLine
{
	int sqlstates[MAX_SQLSTATES_PER_CODE + 1]; /* ends with 0; none for DEFAULT */
	bool is_second_default;
	Filter filter;
	ErrorRule rule;
} ErrorLine;

typedef struct CompiledRules
{
	const char *database; /* the one that the process lives in */

	NameIndex *tables;	  /* of NameLine: TABLE or MAP */
	NameIndex *histories; /* the MAP lines that keep a history, or exceptions */
	bool has_further;	  /* some MAP may count beside another */
	NameIndex *sequences;
	NameIndex *exclusions;

	List *lines;				/* all of those, in the order of their definitions */
	List *protecting_wildcards; /* those of an extract's that hold something back */
	Filter ddl;
	List *truncate_excludes; /* of Clause: those of ddl that stop truncates */
	List *events;			 /* of Clause: those of ddl that have actions */
	List *substitutions;	 /* of Substitution */
	List *ddl_errors;		 /* of ErrorLine */
	List *row_errors;		 /* of ErrorLine */

	/* What governs the next TABLE or MAP line. */
	TableRules next_rows;
	const char *next_database;

	/* The unused end of the block that reader_alloc() divides. */
	char *spare;
	size_t spare_bytes;
} CompiledRules;

/* The line that decides a name's fate.  All zero if none does. */
typedef struct Placement
{
	const NameLine *line;
	bool excluded; /* line is an exclusion */
	int ancestor;  /* which of the table's ancestors the line names, from 1; 0 for itself */
	const NameLine *by_name; /* the nearest TABLE or MAP line without wildcards, or NULL */
} Placement;

extern Placement rules_place(const RuleSet *rules, const SourceTable *table);

/* The EXCLUDE OPTYPE TRUNCATE that stops the truncates of a table, by its target name; or NULL. */
extern const Clause *rules_truncate_exclusion(const RuleSet *rules, const char *database,
											  QualifiedName table);

/* The line for a SQLSTATE whose filter passes every one of a list of Subject. */
extern ErrorRule rules_choose_error(List *lines, int sqlstate, List *subjects);

#endif
