/*
 * relations.h
 *		Small questions about relations, on either side.
 */
#ifndef DDLGATE_STORE_RELATIONS_H
#define DDLGATE_STORE_RELATIONS_H

#include "utils/relcache.h"
#include "wire/answers.h"

/* InvalidOid if it is not there.  Takes no lock and checks no privilege. */
extern Oid relation_named(QualifiedName name);

/* Quoted where needed. */
extern char *relation_label(QualifiedName name);

/* For the other server, whose keywords may differ, and for pg_dump's patterns. */
extern char *quote_always(const char *name);

/* Whether a statement's base object is a relation, and not something else of the same name. */
extern bool object_is_of_relation(const DdlObject *object);

extern bool relation_same_name(QualifiedName a, QualifiedName b);

/* Whether it has that name, or is a partition of a table that has. */
extern bool relation_is_under(const SourceTable *table, QualifiedName name);

/* Turn a partition into its parent, and return it. */
extern SourceTable *table_step_up(SourceTable *partition);

/*
 * The WHERE clause for the rows of a relation that are its users' own: "" for all of them, NULL
 * for an extension's relation that is not configuration.
 */
extern const char *relation_user_rows(Oid relid);

extern SequencePosition sequence_position(Relation sequence);

#endif
