/*
 * resolved_names.c
 *		The entries of a ResolvedNames, hashed so that finding one takes constant time.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "ddl/resolved_names.h"

#define INITIAL_ENTRIES 8

typedef struct IndexItem
{
	const NameKey *key; /* the first field of its entry */
	char status;
} IndexItem;

static uint32
hash_name(const char *name)
{
	return name ? hash_bytes((const unsigned char *) name, (int) strlen(name)) : 0;
}

static uint32
hash_key(const NameKey *key)
{
	return hash_combine(hash_combine(hash_name(key->name), hash_name(key->schema)),
						hash_name(key->detail));
}

static bool
same_key(const NameKey *a, const NameKey *b)
{
	return a->kind == b->kind && same_name(a->name, b->name) && same_name(a->schema, b->schema) &&
		   same_name(a->detail, b->detail);
}

#define SH_PREFIX entries
#define SH_ELEMENT_TYPE IndexItem
#define SH_KEY_TYPE const NameKey *
#define SH_KEY key
#define SH_HASH_KEY(table, key) hash_key(key)
#define SH_EQUAL(table, a, b) same_key(a, b)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

const NameEntry *
resolved_find(const ResolvedNames *resolved, const NameKey *key)
{
	const IndexItem *item = resolved->index ? entries_lookup(resolved->index, key) : NULL;

	return item ? (const NameEntry *) item->key : NULL;
}

void
resolved_add(ResolvedNames *resolved, NameEntry *entry)
{
	bool found;

	if (!resolved->index)
		resolved->index = entries_create(CurrentMemoryContext, INITIAL_ENTRIES, NULL);
	entries_insert(resolved->index, &entry->key, &found);
	if (!found)
		resolved->entries = lappend(resolved->entries, entry);
}
