/*
 * versions.h
 *		The stamp of the latest change of each key, for tables under AUTOCDR.
 */
#ifndef DDLGATE_STORE_VERSIONS_H
#define DDLGATE_STORE_VERSIONS_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

#include "wire/stamp.h"

/* Seconds for which a version is kept. */
extern int versions_retention;

typedef struct VersionKey
{
	Oid relid; /* of the table that holds the row */
	int64 key;
} VersionKey;

/* The key under which a table's last TRUNCATE is kept. */
#define VERSION_OF_TABLE PG_INT64_MIN

typedef struct Versions Versions;

extern void versions_init(void);

/* The numbers of a table's primary key's columns; NULL if it has none. */
extern Bitmapset *versions_key_columns(Relation table);
extern VersionKey versions_key(Relation table, const Bitmapset *columns, TupleTableSlot *row);

/* In the current memory context, until it is closed in the same subtransaction. */
extern Versions *versions_open(void);
extern void versions_close(Versions *versions);

/* A key's stamp, or none.  Those of other transactions count once they have committed. */
extern Stamp versions_find(Versions *versions, VersionKey key);

/* The latest of any row of a table. */
extern Stamp versions_latest(Versions *versions, Oid relid);

/* No key of the table above this has a version. */
extern VersionKey versions_highest(Versions *versions, Oid relid);

/* Delete what versions_find() last found, which a later stamp is to replace.  It never waits. */
extern void versions_drop_found(Versions *versions);
extern void versions_forget_found(Versions *versions);
extern void versions_add(Versions *versions, VersionKey key, Stamp stamp);

/* Delete old versions, conflicts and recent columns. */
extern void versions_expire(void);

#endif
