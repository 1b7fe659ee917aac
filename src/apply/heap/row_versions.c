/*
 * row_versions.c
 *		A replicat's use of row versions, which spares what searches and writes it can.
 *
 * New versions wait in memory, so a key that changes many times is written once.  And while nothing
 * else writes versions, a key above a table's highest needs no search.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"

#include "apply/heap/row_versions.h"
#include "apply/heap/row_write.h"
#include "shmem/shared.h"
#include "store/catalog.h"

#define MOST_WAITING 4096

typedef struct Waiting
{
	int64 key[2]; /* the table and the key, with no padding */
	Stamp stamp;
	bool holds_row;
	Stamp inserted; /* that of the change which took the key, if it had no row */
} Waiting;

struct RowVersions
{
	Applier *applier;
	Versions *stored;
	HTAB *waiting;
	Waiting *in_order[MOST_WAITING];
	int nwaiting;
	uint64 stampings;
	bool was_quiet;
	VersionKey highest; /* of the table that last had a new key */
	Oid last_without;	/* the table of the last key that had no version */
};

RowVersions *
row_versions_open(Applier *applier)
{
	RowVersions *versions = palloc(sizeof(RowVersions));
	uint64 ended;

	if (!catalog_is_current())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("AUTOCDR needs catalog version %s", CATALOG_VERSION),
				errhint("%s", catalog_version_hint()));
	LockDatabaseObject(RelationRelationId, catalog_table("row_version"), 0, ExclusiveLock);
	versions->applier = applier;
	versions->stored = versions_open();
	versions->waiting = hash_create("ddlgate versions", 64,
									&(HASHCTL){.keysize = sizeof(int64[2]),
											   .entrysize = sizeof(Waiting),
											   .hcxt = CurrentMemoryContext},
									HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	versions->nwaiting = 0;
	versions->highest.relid = versions->last_without = InvalidOid;
	ended = shared_count_stampings(false, 0);
	versions->stampings = shared_count_stampings(true, 0);
	versions->was_quiet = ended == versions->stampings;
	return versions;
}

bool
row_versions_are_quiet(const RowVersions *versions)
{
	return versions->was_quiet && shared_count_stampings(true, 0) == versions->stampings;
}

/* Someone may have inserted and deleted a new key between the search and the insert. */
static void
flush(RowVersions *versions)
{
	bool is_quiet;

	row_flush_all(versions->applier);
	is_quiet = row_versions_are_quiet(versions);
	for (int i = 0; i < versions->nwaiting; i++)
	{
		const Waiting *waiting = versions->in_order[i];
		VersionKey key = {(Oid) waiting->key[0], waiting->key[1]};

		if (waiting->inserted.time != 0 && !is_quiet &&
			stamp_is_later(versions_find(versions->stored, key), waiting->inserted))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("another transaction wrote the same key of table \"%s\" meanwhile",
						   get_rel_name(key.relid)));
		versions_add(versions->stored, key, waiting->stamp);
		(void) hash_search(versions->waiting, waiting->key, HASH_REMOVE, NULL);
	}
	versions_forget_found(versions->stored);
	versions->nwaiting = 0;
	versions->highest.relid = InvalidOid;
}

void
row_versions_close(RowVersions *versions)
{
	flush(versions);
	versions_close(versions->stored);
}

static Stamp
find_stored(RowVersions *versions, VersionKey key)
{
	Stamp stamp;

	if (key.relid == versions->last_without && key.relid != versions->highest.relid &&
		versions->nwaiting > MOST_WAITING / 16)
		versions->highest = versions_highest(versions->stored, key.relid);
	if (key.relid == versions->highest.relid && key.key > versions->highest.key &&
		row_versions_are_quiet(versions))
		return (Stamp){0};
	stamp = versions_find(versions->stored, key);
	versions->last_without = stamp.time == 0 ? key.relid : InvalidOid;
	return stamp;
}

Stamp
row_versions_find(RowVersions *versions, VersionKey key)
{
	const Waiting *waiting =
		hash_search(versions->waiting, (int64[]){key.relid, key.key}, HASH_FIND, NULL);
	Stamp stored;

	versions_forget_found(versions->stored);
	if (waiting != NULL && waiting->holds_row)
		return waiting->stamp;
	stored = find_stored(versions, key);
	return waiting != NULL && stamp_is_later(waiting->stamp, stored) ? waiting->stamp : stored;
}

Stamp
row_versions_latest(RowVersions *versions, Oid relid)
{
	flush(versions);
	return versions_latest(versions->stored, relid);
}

void
row_versions_advance(RowVersions *versions, VersionKey key, Stamp stamp, KeyHold hold)
{
	bool found;
	Waiting *waiting =
		hash_search(versions->waiting, (int64[]){key.relid, key.key}, HASH_ENTER, &found);

	versions_drop_found(versions->stored);
	if (!found)
	{
		*waiting = (Waiting){{key.relid, key.key}};
		versions->in_order[versions->nwaiting++] = waiting;
	}
	if (hold == KEY_INSERTED && !waiting->holds_row)
		waiting->inserted = stamp;
	waiting->stamp = stamp;
	waiting->holds_row |= hold != KEY_FREE;
	if (versions->nwaiting == MOST_WAITING)
		flush(versions);
}
