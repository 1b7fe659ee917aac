/*
 * judge.h
 *		One statement through one process's rules: scope, mapping, filter, comments, DDLSUBST.
 *
 * Capture, apply, the initial load and explain_ddl all come through here.
 */
#ifndef DDLGATE_MAPPING_JUDGE_H
#define DDLGATE_MAPPING_JUDGE_H

#include "rules/clause.h"
#include "rules/rules.h"

typedef struct ObjectVerdict
{
	const DdlObject *source;
	const DdlObject *object; /* with target names on a replicat */
	const char *objname;	 /* for display */
	Scope scope;
	bool included;
	const char *rule; /* the clause that decided, or why none could */
	EventActions actions;
	bool has_only_history; /* as in TableRules */
} ObjectVerdict;

typedef struct Verdict
{
	const DdlStatement *statement;
	List *objects;			/* of ObjectVerdict */
	const char *final_text; /* NULL if no object passed */
	List *search_path;		/* of char *: mapped on a replicat */
	List *steps;			/* of char *: lines for the report, under DDLOPTIONS REPORT */
	bool malformed;			/* DDLSUBST made of final_text something other than one statement */
	bool dry_run;			/* set by the caller if an error here would fail no user's DDL */
	bool is_of_load; /* likewise if its object is there already, and is only being described */
} Verdict;

/* Scope and filter.  Leaves final_text NULL. */
extern Verdict *rules_filter(const RuleSet *rules, const DdlStatement *statement);

/* Whether any object passed. */
extern bool verdict_passes(const Verdict *verdict);

extern EventActions verdict_actions(const Verdict *verdict);

/* Exclude the objects that passed, for a reason other than a clause. */
extern void verdict_refuse(Verdict *verdict, const char *reason);

/*
 * Set final_text and search_path: narrow to the objects that passed, map, remove comments and
 * substitute.  stand_in, unless NULL, is a statement on the same object to be sent through those
 * steps in place of the judged one, such as the column list of a CREATE TABLE AS.
 *
 * A malformed result is an error on a replicat and in a dry run.  An extract must not fail its
 * user's statement, so it warns and leaves the text for the replicat to stop at.
 */
extern void rules_finish(const RuleSet *rules, Verdict *verdict, const DdlStatement *stand_in);

/* The DDLERROR for a statement that failed with a SQLSTATE. */
extern ErrorRule rules_for_ddl_error(const RuleSet *rules, const Verdict *verdict, int sqlstate);

#endif
