/*
 * rename.h
 *		Putting other names in a statement's text.
 */
#ifndef DDLGATE_MAPPING_RENAME_H
#define DDLGATE_MAPPING_RENAME_H

#include "ddl/outline.h"

typedef struct Renaming
{
	const NameSlot *slot;
	QualifiedName to; /* as it is to be written; for a literal, its new string */
	bool keeps_alias; /* it stays known to its query by its old name */
} Renaming;

/*
 * The text with those names changed.  Returns NULL, with the renaming to blame, unless the result
 * is certain to be the same statement but for them.
 */
extern const char *ddl_rename(const DdlStatement *statement, List *renamings,
							  const Renaming **blamed);

/* A name as SQL, quoted where it must be.  An operator's own name never is. */
extern const char *name_as_sql(NameKind kind, QualifiedName name);

#endif
