/*
 * catalog.h
 *		Finding ddlgate's own tables.
 */
#ifndef DDLGATE_STORE_CATALOG_H
#define DDLGATE_STORE_CATALOG_H

#include "util/query_row.h"

extern void catalog_init(void);

/* Whether the extension is whole in this database: not absent, nor being created or dropped. */
extern bool catalog_installed(void);

/* Of schema ddlgate; InvalidOid if it is not there. */
extern Oid catalog_schema(void);

/* Of the extension, which must be installed. */
extern Oid catalog_owner(void);

/* A table of the extension; raises an error if it is missing. */
extern Oid catalog_table(const char *name);

/* Run ddlgate's own SQL as the extension's owner under pg_catalog alone; args are text or NULL. */
extern uint64 catalog_execute(const char *sql, int nargs, const char *const *args);

/* The same for a query: a list of QueryRow, in the caller's context. */
extern List *catalog_query(const char *sql, int nargs, const char *const *args);

/*
 * Raises an error unless the library is preloaded and the extension is here, in a version that the
 * library knows.  The three calls above refuse another version too.
 */
extern void catalog_require(void);

/* A worker's transaction that stays in the current memory context, so what it reads outlasts it. */
extern void catalog_begin(void);
extern void catalog_commit(void);

/* Whether it is installed in a version that the library knows: its own, or an earlier one. */
extern bool catalog_usable(void);

/*
 * Whether it is installed in the library's own version.  The library also runs on the earlier
 * catalog until ALTER EXTENSION UPDATE, so code that needs an object of src/sql/1.1/ asks first.
 */
extern bool catalog_is_current(void);

/* While hidden, for its own update or removal, the extension counts as not installed. */
extern void catalog_hide(bool hide);

/* Have every connection and output plugin read the extension's version and its rules afresh. */
extern void catalog_invalidate(void);

/* Goes up whenever that may have been asked for, and so whenever the rules may have changed. */
extern uint64 catalog_generation(void);

/* What to do about a catalog that is installed but not current. */
extern const char *catalog_version_hint(void);

/* The version of the catalog that comes with this library, and the earlier one that it knows. */
#define CATALOG_VERSION "1.1"
#define CATALOG_EARLIER_VERSION "1.0"

#endif
