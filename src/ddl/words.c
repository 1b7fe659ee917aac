/*
 * words.c
 *		The words that describe a statement: its operation and the type of its object.
 *
 * They are spelled as in the server's command tags.
 */
#include "postgres.h"

#include "ddl/words.h"

static const char *const optypes[] = {
	"ALTER",	"COMMENT", "CREATE", "DROP",   "GRANT",			 "IMPORT",
	"REASSIGN", "REFRESH", "RENAME", "REVOKE", "SECURITY LABEL", "TRUNCATE",
};

/* No statement names an object type that is not listed here. */
static const char *const objtypes[] = {
	[OBJECT_ACCESS_METHOD] = "ACCESS METHOD",
	[OBJECT_AGGREGATE] = "AGGREGATE",
	[OBJECT_CAST] = "CAST",
	[OBJECT_COLUMN] = "COLUMN",
	[OBJECT_COLLATION] = "COLLATION",
	[OBJECT_CONVERSION] = "CONVERSION",
	[OBJECT_DATABASE] = "DATABASE",
	[OBJECT_DEFACL] = "DEFAULT PRIVILEGES",
	[OBJECT_DOMAIN] = "DOMAIN",
	[OBJECT_EVENT_TRIGGER] = "EVENT TRIGGER",
	[OBJECT_EXTENSION] = "EXTENSION",
	[OBJECT_FDW] = "FOREIGN DATA WRAPPER",
	[OBJECT_FOREIGN_SERVER] = "SERVER",
	[OBJECT_FOREIGN_TABLE] = "FOREIGN TABLE",
	[OBJECT_FUNCTION] = "FUNCTION",
	[OBJECT_INDEX] = "INDEX",
	[OBJECT_LANGUAGE] = "LANGUAGE",
	[OBJECT_LARGEOBJECT] = "LARGE OBJECT",
	[OBJECT_MATVIEW] = "MATERIALIZED VIEW",
	[OBJECT_OPCLASS] = "OPERATOR CLASS",
	[OBJECT_OPERATOR] = "OPERATOR",
	[OBJECT_OPFAMILY] = "OPERATOR FAMILY",
	[OBJECT_PARAMETER_ACL] = "PARAMETER",
	[OBJECT_POLICY] = "POLICY",
	[OBJECT_PROCEDURE] = "PROCEDURE",
	[OBJECT_PUBLICATION] = "PUBLICATION",
	[OBJECT_ROLE] = "ROLE",
	[OBJECT_ROUTINE] = "ROUTINE",
	[OBJECT_RULE] = "RULE",
	[OBJECT_SCHEMA] = "SCHEMA",
	[OBJECT_SEQUENCE] = "SEQUENCE",
	[OBJECT_SUBSCRIPTION] = "SUBSCRIPTION",
	[OBJECT_STATISTIC_EXT] = "STATISTICS",
	[OBJECT_TABCONSTRAINT] = "CONSTRAINT",
	[OBJECT_TABLE] = "TABLE",
	[OBJECT_TABLESPACE] = "TABLESPACE",
	[OBJECT_TRANSFORM] = "TRANSFORM",
	[OBJECT_TRIGGER] = "TRIGGER",
	[OBJECT_TSCONFIGURATION] = "TEXT SEARCH CONFIGURATION",
	[OBJECT_TSDICTIONARY] = "TEXT SEARCH DICTIONARY",
	[OBJECT_TSPARSER] = "TEXT SEARCH PARSER",
	[OBJECT_TSTEMPLATE] = "TEXT SEARCH TEMPLATE",
	[OBJECT_TYPE] = "TYPE",
	[OBJECT_USER_MAPPING] = "USER MAPPING",
	[OBJECT_VIEW] = "VIEW",
};

static List *
word_list(const char *const *words, size_t count)
{
	List *list = NIL;

	for (size_t i = 0; i < count; i++)
		if (words[i])
			list = lappend(list, pstrdup(words[i]));
	return list;
}

List *
ddl_optypes(void)
{
	return word_list(optypes, lengthof(optypes));
}

List *
ddl_objtypes(void)
{
	return list_concat(word_list(objtypes, lengthof(objtypes)),
					   list_make2(OBJTYPE_OWNED, OBJTYPE_FOREIGN_SCHEMA));
}

const char *
ddl_objtype_word(ObjectType type)
{
	if (type == OBJECT_DOMCONSTRAINT)
		type = OBJECT_TABCONSTRAINT;
	if (type >= lengthof(objtypes) || !objtypes[type])
		elog(ERROR, "unrecognized object type: %d", (int) type);
	return objtypes[type];
}
