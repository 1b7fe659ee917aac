/*
 * literal.c
 *		Strings that name an object: regclass and its kin.
 *
 * Such a string is one dotted name, which a type may follow with a modifier or brackets, and a
 * routine or operator with its argument types.  The server's own readers raise errors and keep no
 * offsets, so the names are picked out here.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "parser/scansup.h"

#include "ddl/literal.h"

#define SPACES " \t\n\r\f\v"
#define MAX_PARTS 3

typedef struct LiteralType
{
	const char *name;
	Oid type;
	NameKind kind;
} LiteralType;

static const LiteralType literal_types[] = {
	{"regclass", REGCLASSOID, NAME_RELATION},
	{"regcollation", REGCOLLATIONOID, NAME_COLLATION},
	{"regconfig", REGCONFIGOID, NAME_TS_CONFIG},
	{"regdictionary", REGDICTIONARYOID, NAME_TS_DICTIONARY},
	{"regnamespace", REGNAMESPACEOID, NAME_SCHEMA},
	{"regoper", REGOPEROID, NAME_OPERATOR},
	{"regoperator", REGOPERATOROID, NAME_OPERATOR},
	{"regproc", REGPROCOID, NAME_FUNCTION},
	{"regprocedure", REGPROCEDUREOID, NAME_FUNCTION},
	{"regtype", REGTYPEOID, NAME_TYPE},
};

static NameKind
kind_named_by(Oid type)
{
	for (size_t i = 0; i < lengthof(literal_types); i++)
		if (literal_types[i].type == type)
			return literal_types[i].kind;
	return NAME_NONE;
}

bool
literal_type_exists(Oid type)
{
	return kind_named_by(type) != NAME_NONE;
}

static Oid
literal_type_named(const char *name)
{
	for (size_t i = 0; i < lengthof(literal_types) && name[0] == 'r'; i++)
		if (strcmp(literal_types[i].name, name) == 0)
			return literal_types[i].type;
	return InvalidOid;
}

Oid
literal_type_read_by(const char *function)
{
	if (strcmp(function, "pg_get_serial_sequence") == 0)
		return REGCLASSOID;
	return literal_type_named(strncmp(function, "to_", 3) == 0 ? function + 3 : function);
}

/* The type's name; empty for an array, and for a type in a schema other than pg_catalog. */
static const char *
built_in_name(const TypeName *type)
{
	int parts = list_length(type->names);

	if (type->arrayBounds || type->pct_type || parts == 0 ||
		(parts > 1 && strcmp(strVal(linitial(type->names)), CATALOG_SCHEMA) != 0))
		return "";
	return strVal(llast(type->names));
}

Oid
literal_type_of(const TypeName *type)
{
	return literal_type_named(built_in_name(type));
}

bool
type_is_textual(const TypeName *type)
{
	return strcmp(built_in_name(type), "text") == 0 || strcmp(built_in_name(type), "varchar") == 0;
}

/* Reads one identifier and moves past it.  NULL if there is none. */
static char *
read_identifier(const char **next, const char *delimiters)
{
	const char *at = *next;
	StringInfoData name;

	if (*at != '"')
	{
		*next += strcspn(at, delimiters);
		return *next > at ? downcase_truncate_identifier(at, (int) (*next - at), false) : NULL;
	}
	initStringInfo(&name);
	for (at++; *at != '"' || at[1] == '"'; at++)
	{
		if (*at == '\0')
			return NULL;
		at += *at == '"';
		appendStringInfoChar(&name, *at);
	}
	*next = at + 1;
	truncate_identifier(name.data, name.len, false);
	return name.data;
}

static NameSlot *
read_name(const char *value, const char *next, NameKind kind)
{
	bool stands_alone = kind != NAME_TYPE && kind != NAME_FUNCTION && kind != NAME_OPERATOR;
	NameSlot *slot = palloc0(sizeof(NameSlot));

	next += strspn(next, SPACES);
	*slot = (NameSlot){.kind = kind, .location = (int) (next - value), .arity = ANY_ARITY};
	for (int parts = 0; parts < MAX_PARTS; parts++)
	{
		slot->database = slot->schema;
		slot->schema = slot->name;
		slot->name = read_identifier(&next, stands_alone ? SPACES "." : SPACES ".,()[");
		slot->inner_end = (int) (next - value);
		next += strspn(next, SPACES);
		if (!slot->name || *next != '.')
			return slot->name ? slot : NULL;
		next += 1 + strspn(next + 1, SPACES);
	}
	return NULL;
}

/* Whether the string is an OID, "-", or a type that starts with an SQL keyword. */
static bool
is_no_name(const char *value, const NameSlot *slot)
{
	int keyword;

	if (slot->schema || value[slot->location] == '"')
		return false;
	if (strspn(slot->name, "0123456789") == strlen(slot->name) || strcmp(value, "-") == 0)
		return true;
	keyword = slot->kind == NAME_TYPE ? ScanKeywordLookup(slot->name, &ScanKeywords) : -1;
	return keyword >= 0 && ScanKeywordCategories[keyword] == COL_NAME_KEYWORD;
}

static List *
add_name(List *names, const char *value, const char *start, NameKind kind)
{
	NameSlot *slot = read_name(value, start, kind);

	return slot && !is_no_name(value, slot) ? lappend(names, slot) : names;
}

List *
literal_names(const char *value, Oid type)
{
	List *names =
		literal_type_exists(type) ? add_name(NIL, value, value, kind_named_by(type)) : NIL;
	bool quoted = false;
	int depth = 0;

	if (type != REGPROCEDUREOID && type != REGOPERATOROID)
		return names;
	for (const char *at = value; *at; at++)
	{
		quoted ^= *at == '"';
		if (quoted)
			continue;
		depth += (*at == '(') - (*at == ')');
		if (depth == 1 && (*at == '(' || *at == ','))
			names = add_name(names, value, at + 1, NAME_TYPE);
	}
	return names;
}
