/*
 * clause.c
 *		INCLUDE and EXCLUDE clauses, and what they match.
 *
 * The text is looked at last.  On a replicat it has to be mapped first, which can fail, and that
 * must not stop a statement which some other clause excludes anyway.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "ddl/comments.h"
#include "rules/clause.h"
#include "util/text.h"

const char *
scope_name(Scope scope)
{
	static const char *const names[] = {
		[SCOPE_MAPPED] = "MAPPED", [SCOPE_UNMAPPED] = "UNMAPPED", [SCOPE_OTHER] = "OTHER"};

	return names[scope];
}

bool
clause_searches_text(const Clause *clause)
{
	return clause->in_code != NIL || clause->in_comments != NIL;
}

static bool
optype_matches(const Clause *clause, const DdlObject *object)
{
	return clause->optypes == NIL || text_is_listed(clause->optypes, object->optype) ||
		   (object->renames && text_is_listed(clause->optypes, "RENAME"));
}

static bool
name_matches(const Clause *clause, const Subject *subject, const char *schema, const char *name)
{
	return (schema != NULL || name != NULL) &&
		   pattern_matches(clause->objname, subject->database, (QualifiedName){schema, name});
}

/* A clause that names the object's type can only mean the object itself, whatever its base. */
static bool
own_name_counts(const Clause *clause, const DdlObject *object)
{
	return clause->objtypes != NIL || object->base.schema == NULL ||
		   strcmp(object->objtype, "INDEX") == 0 || strcmp(object->objtype, "TRIGGER") == 0;
}

static bool
own_name_matches(const Clause *clause, const Subject *subject, const char *name)
{
	const DdlObject *object = subject->object;

	return name != NULL && own_name_counts(clause, object) &&
		   name_matches(clause, subject, object->base.name != NULL ? object->base.schema : NULL,
						name);
}

static bool
objname_matches(const Clause *clause, const Subject *subject)
{
	const DdlObject *object = subject->object;

	return clause->objname == NULL ||
		   name_matches(clause, subject, object->base.schema, object->base.name) ||
		   name_matches(clause, subject, object->new_base.schema, object->new_base.name) ||
		   own_name_matches(clause, subject, object->name.name) ||
		   own_name_matches(clause, subject, object->new_name);
}

static const char *
searched_code(SearchText *text)
{
	if (text->code == NULL)
		text->code = text_fold(ddl_remove_comments(
			text->map != NULL ? text->map(text->rules, text->statement) : text->statement->text));
	return text->code;
}

static const char *
searched_comments(SearchText *text)
{
	if (text->comments == NULL)
		text->comments = text_fold(ddl_comments(text->statement->text));
	return text->comments;
}

static bool
holds_all(const char *text, List *needles)
{
	foreach_ptr (const char, needle, needles)
	{
		if (text_find(text, needle) == NULL)
			return false;
	}
	return true;
}

static bool
text_matches(const Clause *clause, SearchText *text)
{
	if (text == NULL)
		return !clause_searches_text(clause);
	return (clause->in_comments == NIL ||
			holds_all(searched_comments(text), clause->in_comments)) &&
		   (clause->in_code == NIL || holds_all(searched_code(text), clause->in_code));
}

bool
clause_matches(const Clause *clause, const Subject *subject)
{
	return (clause->any_scope || clause->scope == subject->scope) &&
		   (clause->catalog == NULL || glob_matches(clause->catalog, subject->source_database)) &&
		   optype_matches(clause, subject->object) &&
		   (clause->objtypes == NIL ||
			text_is_listed(clause->objtypes, subject->object->objtype)) &&
		   objname_matches(clause, subject) && text_matches(clause, subject->text);
}

static const Clause *
first_match(List *clauses, const Subject *subject, bool searching_code)
{
	CHECK_FOR_INTERRUPTS();
	foreach_ptr (const Clause, clause, clauses)
	{
		if ((clause->in_code != NIL) == searching_code && clause_matches(clause, subject))
			return clause;
	}
	return NULL;
}

static const Clause *
any_match(List *clauses, const Subject *subject)
{
	const Clause *clause = first_match(clauses, subject, false);

	return clause != NULL ? clause : first_match(clauses, subject, true);
}

bool
filter_passes(const Filter *filter, const Subject *subject, const Clause **decider)
{
	const Clause *clause = any_match(filter->excludes, subject);

	if (clause == NULL)
		clause = any_match(filter->includes, subject);
	if (decider != NULL)
		*decider = clause;
	return clause != NULL ? !clause->exclude : filter->includes == NIL;
}
