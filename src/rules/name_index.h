/*
 * name_index.h
 *		Finding the pattern that wins for a name, among any number of them.
 */
#ifndef DDLGATE_RULES_NAME_INDEX_H
#define DDLGATE_RULES_NAME_INDEX_H

#include "rules/pattern.h"

typedef struct NameIndex NameIndex;

extern NameIndex *name_index_create(void);

/*
 * The pattern has a schema part, and must last as long as the index.  If it is exact and an earlier
 * exact one is seen to hide it, returns the value of that one; else NULL.
 */
extern const void *name_index_add(NameIndex *index, const NamePattern *pattern, const void *value);

/* The value of the first exact pattern that matches, else of the first that does, else NULL. */
extern const void *name_index_find(const NameIndex *index, const char *database,
								   QualifiedName name);

/* The values of all that match, from the one that wins on. */
extern List *name_index_find_all(const NameIndex *index, const char *database, QualifiedName name);

#endif
