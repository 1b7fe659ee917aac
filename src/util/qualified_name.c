/*
 * qualified_name.c
 *		A name with its schema: comparing, quoting and finding it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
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
quote_always(const char *name)
{
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoChar(&out, '"');
	for (; *name; name++)
	{
		if (*name == '"')
			appendStringInfoChar(&out, '"');
		appendStringInfoChar(&out, *name);
	}
	appendStringInfoChar(&out, '"');
	return out.data;
}
