/*
 * slots.h
 *		The names of replicats' slots, and the slots that read this database's extracts.
 */
#ifndef DDLGATE_STORE_SLOTS_H
#define DDLGATE_STORE_SLOTS_H

#include "nodes/pg_list.h"

#define PROCESS_NAME_MAX 20

/* A name that no other slot has. */
extern char *slot_name_make(const char *extract, const char *replicat, Oid source_database);

/* Whether a user chose the name.  The check raises an error if a user may not choose it. */
extern bool slot_is_named(const char *slot);
extern void slot_name_check(const char *slot);

/* For hints: the SQL that removes a slot by hand. */
extern char *slot_removal_query(const char *slot);

/* The extract of this database that a slot reads, or NULL.  A physical slot has no database. */
extern char *slot_extract(const char *slot, Oid slot_database);

/* The names of the slots that read an extract; with NULL, any extract of this database. */
extern List *slots_reading(const char *extract);

/* Say that a slot stays on the source.  source is a masked connection string. */
extern void slot_warn_left(const char *slot, const char *source);

/*
 * This database's extracts are about to vanish with their tables.  Name the slots that read them,
 * and disconnect their replicats, which learn what has happened when they come back.
 */
extern void slots_abandon(void);

#define PLUGIN_SETTING "output_plugin_libraries"

/* What to set so that a slot may use ddlgate's output plugin; NULL if it may. */
extern const char *plugin_problem(void);
extern void plugin_require(void);

#endif
