/*
 * resolve.h
 *		Making the ResolvedNames entry for a name, from this database's catalogs.
 */
#ifndef DDLGATE_DDL_RESOLVE_H
#define DDLGATE_DDL_RESOLVE_H

#include "ddl/outline.h"

typedef struct SearchPath
{
	List *searched; /* OIDs, with pg_catalog and the temporary schema where they are searched */
	List *names;	/* as ResolvedNames.search_path */
	const char *creation; /* NULL if there is none */
} SearchPath;

/* The path in effect.  Unlike the server's own call, this never makes the temporary schema. */
extern SearchPath resolve_search_path(void);

/* The slot's owner must be bound. */
extern NameEntry *resolve_name(const NameSlot *slot, const NameKey *key, const SearchPath *path);

#endif
