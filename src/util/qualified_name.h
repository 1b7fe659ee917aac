/*
 * qualified_name.h
 *		A name with its schema: comparing, quoting and finding it.
 */
#ifndef DDLGATE_UTIL_QUALIFIED_NAME_H
#define DDLGATE_UTIL_QUALIFIED_NAME_H

typedef struct QualifiedName
{
	const char *schema; /* NULL for an object that lives in none */
	const char *name;
} QualifiedName;

/* Equality of strings that may be NULL. */
static inline bool
same_name(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

static inline bool
same_qualified_name(QualifiedName a, QualifiedName b)
{
	return same_name(a.schema, b.schema) && same_name(a.name, b.name);
}

/* InvalidOid if it is not there.  Takes no lock and checks no privilege. */
extern Oid relation_named(QualifiedName name);

/* Quoted where needed. */
extern char *relation_label(QualifiedName name);

/* The text between two such quotes, with each one inside it doubled. */
extern char *quote_with(const char *text, char quote);

/* For the other server, whose keywords may differ, and for pg_dump's patterns. */
#define quote_always(name) quote_with(name, '"')

#endif
