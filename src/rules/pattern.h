/*
 * pattern.h
 *		Names with wildcards.
 *
 * A glob is one part of a name, its case already settled: "*" is any run of characters, "?" is
 * one, and a backslash before either makes it stand for itself.
 */
#ifndef DDLGATE_RULES_PATTERN_H
#define DDLGATE_RULES_PATTERN_H

#include "ddl/statement.h"

typedef struct NamePattern
{
	const char *database; /* NULL for any */
	const char *schema;	  /* NULL for any, or none: a one-part OBJNAME */
	const char *object;
} NamePattern;

/* What every name that a glob matches has in common. */
typedef struct GlobLiterals
{
	const char *text; /* the glob without its wildcards and escapes */
	int length;
	int prefix; /* bytes of text before the first wildcard */
	int suffix; /* and after the last */
	bool exact; /* it has no wildcard */
	bool has_question_mark;
} GlobLiterals;

extern bool glob_matches(const char *glob, const char *name);
extern bool glob_is_exact(const char *glob);
extern GlobLiterals glob_literals(const char *glob);

/* These match that name alone. */
extern const char *glob_of_name(const char *name);
extern NamePattern pattern_of_name(QualifiedName name);

/* A TARGET part, with the whole of name for each "*". */
extern char *glob_expand(const char *glob, const char *name);

/* A name whose object part is NULL is the schema itself, which only "schema.*" matches. */
extern bool pattern_matches(const NamePattern *pattern, const char *database, QualifiedName name);
extern bool pattern_is_exact(const NamePattern *pattern);

/* Whether the schema is the server's or ddlgate's. */
extern bool schema_is_internal(const char *schema);

/* For display: quoted where SQL would need it, and "schema.*" for a schema. */
extern const char *name_for_display(QualifiedName name);

#endif
