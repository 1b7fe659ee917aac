/*
 * pattern.c
 *		Names with wildcards.
 *
 * Matching only ever returns to the latest "*", so it takes at most the product of the two
 * lengths, however many wildcards there are.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "rules/pattern.h"
#include "util/text.h"

static bool
is_escape(const char *glob)
{
	return glob[0] == '\\' && (glob[1] == '*' || glob[1] == '?');
}

static const char *
next_character(const char *text)
{
	return text + pg_encoding_mblen_bounded(GetDatabaseEncoding(), text);
}

/* Consume one character of the name with the head of the glob, which is not a star. */
static bool
match_one(const char **glob, const char **name)
{
	const char *literal = is_escape(*glob) ? *glob + 1 : *glob;
	const char *after = next_character(*name);

	if (**glob == '?')
		(*glob)++;
	else if (strncmp(literal, *name, after - *name) == 0)
		*glob = literal + (after - *name);
	else
		return false;
	*name = after;
	return true;
}

static bool
is_only_stars(const char *glob)
{
	return glob[strspn(glob, "*")] == '\0';
}

bool
glob_matches(const char *glob, const char *name)
{
	const char *after_star = NULL;
	const char *star_end = NULL;

	while (*name != '\0')
	{
		if (*glob == '*')
		{
			after_star = ++glob;
			star_end = name;
		}
		else if (!match_one(&glob, &name))
		{
			if (after_star == NULL)
				return false;
			glob = after_star;
			name = star_end = next_character(star_end);
		}
	}
	return is_only_stars(glob);
}

bool
glob_is_exact(const char *glob)
{
	for (; *glob != '\0'; glob++)
	{
		if (is_escape(glob))
			glob++;
		else if (*glob == '*' || *glob == '?')
			return false;
	}
	return true;
}

GlobLiterals
glob_literals(const char *glob)
{
	char *text = palloc0(strlen(glob) + 1);
	GlobLiterals literals = {.text = text, .exact = true};

	for (; *glob != '\0'; glob++)
	{
		if (*glob == '*' || *glob == '?')
		{
			literals.exact = false;
			literals.has_question_mark |= *glob == '?';
			literals.suffix = 0;
			continue;
		}
		if (is_escape(glob))
			glob++;
		text[literals.length++] = *glob;
		if (literals.exact)
			literals.prefix++;
		else
			literals.suffix++;
	}
	return literals;
}

char *
glob_expand(const char *glob, const char *name)
{
	StringInfoData result;

	initStringInfo(&result);
	for (; *glob != '\0'; glob++)
	{
		if (*glob == '*')
		{
			appendStringInfoString(&result, name);
			continue;
		}
		if (is_escape(glob))
			glob++;
		appendStringInfoChar(&result, *glob);
	}
	return result.data;
}

/* The server keeps "pg_" for its own schemas: the catalog, TOAST and temporary ones. */
bool
schema_is_internal(const char *schema)
{
	return strncmp(schema, "pg_", strlen("pg_")) == 0 ||
		   strcmp(schema, "information_schema") == 0 || strcmp(schema, "ddlgate") == 0;
}

/* No wildcard matches an internal schema. */
static bool
schema_matches(const char *glob, const char *schema)
{
	if (schema == NULL)
		return glob == NULL;
	if (glob == NULL)
		return !schema_is_internal(schema);
	return glob_matches(glob, schema) && (!schema_is_internal(schema) || glob_is_exact(glob));
}

bool
pattern_matches(const NamePattern *pattern, const char *database, QualifiedName name)
{
	if (pattern->database != NULL && database != NULL && !glob_matches(pattern->database, database))
		return false;
	if (!schema_matches(pattern->schema, name.schema))
		return false;
	return name.name == NULL ? is_only_stars(pattern->object)
							 : glob_matches(pattern->object, name.name);
}

bool
pattern_is_exact(const NamePattern *pattern)
{
	return pattern->schema != NULL && glob_is_exact(pattern->schema) &&
		   glob_is_exact(pattern->object);
}

const char *
name_for_display(QualifiedName name)
{
	if (name.schema == NULL)
		return name.name;
	if (name.name == NULL)
		return psprintf("%s.*", quote_identifier(name.schema));
	return quote_qualified_identifier(name.schema, name.name);
}

const char *
glob_of_name(const char *name)
{
	return text_replace(text_replace(name, "*", "\\*"), "?", "\\?");
}

NamePattern
pattern_of_name(QualifiedName name)
{
	return (NamePattern){NULL, glob_of_name(name.schema), glob_of_name(name.name)};
}
