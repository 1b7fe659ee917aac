/*
 * qualified_name.c
 *		A name with its schema: comparing, quoting and finding it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "util/qualified_name.h"

Oid
relation_named(QualifiedName name)
{
	Oid schema = name.schema && name.name ? get_namespace_oid(name.schema, true) : InvalidOid;

	return OidIsValid(schema) ? get_relname_relid(name.name, schema) : InvalidOid;
}

char *
relation_label(QualifiedName name)
{
	return quote_qualified_identifier(name.schema, name.name);
}

char *
quote_with(const char *text, char quote)
{
	char *result = palloc0(2 * strlen(text) + 3);
	char *out = result;

	*out++ = quote;
	for (; *text != '\0'; text++)
	{
		if (*text == quote)
			*out++ = quote;
		*out++ = *text;
	}
	*out = quote;
	return result;
}
