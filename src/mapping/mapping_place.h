/*
 * mapping_place.h
 *		Where each name of a statement lives on the target.
 */
#ifndef DDLGATE_MAPPING_MAPPING_PLACE_H
#define DDLGATE_MAPPING_MAPPING_PLACE_H

#include "ddl/outline.h"
#include "rules/rules.h"

typedef struct Mapper
{
	const RuleSet *rules;
	const DdlStatement *statement;
	bool certain; /* the text will be run, so a name that cannot be mapped is an error */
} Mapper;

/* The target's name for what a bound slot names.  A schema or database is given as the name. */
extern QualifiedName place_name(const Mapper *mapper, const NameSlot *slot);

/* The same for the table that it belongs to, or for itself if it belongs to none. */
extern QualifiedName place_base(const Mapper *mapper, const NameSlot *slot);

/* The same for one of the overloads that a call may mean. */
extern QualifiedName place_overload(const Mapper *mapper, const NameSlot *slot,
									const NameEntry *overload);

/* What a schema in a search_path becomes. */
extern const char *place_path_schema(const Mapper *mapper, const char *schema);

/* Raises the error for a name that cannot be mapped, if mapper->certain is set. */
extern void mapping_refuse(const Mapper *mapper, QualifiedName from, QualifiedName to,
						   const char *reason, const char *hint);

#endif
