/*
 * chosen.h
 *		Names that the server chose, and that a target might choose otherwise.
 */
#ifndef DDLGATE_PUBLISH_CHOSEN_H
#define DDLGATE_PUBLISH_CHOSEN_H

#include "wire/record.h"

/* The name of an index, sequence, constraint or statistics, if the server may have chosen it. */
extern const char *chosen_name_of(Oid catalog, Oid object);

/* Whether such a name was numbered, or cut short in a way that depends on the encoding. */
extern bool chosen_may_differ(const char *name);

/*
 * Fill in the facts' names, from the ObjectAddress of each thing that a statement made, if one of
 * them may differ on a target.  may_differ is true if the caller knows that already, and
 * makes_table if the statement is CREATE TABLE.
 */
extern void chosen_names(List *created, bool may_differ, bool makes_table, DdlFacts *facts);

#endif
