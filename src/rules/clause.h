/*
 * clause.h
 *		INCLUDE and EXCLUDE clauses, and what they match.
 */
#ifndef DDLGATE_RULES_CLAUSE_H
#define DDLGATE_RULES_CLAUSE_H

#include "rules/event_actions.h"
#include "rules/pattern.h"

typedef enum Scope
{
	SCOPE_MAPPED,
	SCOPE_UNMAPPED,
	SCOPE_OTHER
} Scope;

/* A part that is NIL or NULL matches anything. */
typedef struct Clause
{
	bool exclude;
	bool any_scope;
	Scope scope;
	List *optypes;	/* of char *: one must match */
	List *objtypes; /* likewise */
	const NamePattern *objname;
	List *in_code;		 /* of char *, folded: all must occur outside comments */
	List *in_comments;	 /* likewise, inside them */
	const char *catalog; /* a glob for the source's database */
	EventActions actions;
	const char *text;
} Clause;

typedef struct Filter
{
	List *includes; /* of Clause */
	List *excludes;
} Filter;

/* A statement's text as clauses search it, worked out when one first asks. */
typedef struct SearchText
{
	const struct RuleSet *rules;
	const DdlStatement *statement;

	/* Gives the text with the target's names.  NULL on an extract. */
	const char *(*map)(const struct RuleSet *rules, const DdlStatement *statement);
	const char *code;
	const char *comments;
} SearchText;

/* What a clause is tested against. */
typedef struct Subject
{
	const char *database;
	const DdlObject *object;
	Scope scope;
	SearchText *text; /* NULL if there is none, as for a truncate */
	const char *source_database;
} Subject;

extern const char *scope_name(Scope scope);
extern bool clause_matches(const Clause *clause, const Subject *subject);
extern bool clause_searches_text(const Clause *clause);

/*
 * Whether no EXCLUDE matches and some INCLUDE does, or there is none.  *decider, unless decider
 * is NULL, is the clause that matched, or NULL.
 */
extern bool filter_passes(const Filter *filter, const Subject *subject, const Clause **decider);

#endif
