/*
 * origin.c
 *		The replication origin that holds a replicat's position.
 *
 * Origins belong to the whole server.  The name has the database's OID in it, so a copy of a
 * database never takes the position of the original for its own.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_replication_origin.h"
#include "miscadmin.h"
#include "replication/origin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"

#include "shmem/shared.h"
#include "store/origin.h"
#include "util/catalog_rows.h"

static char *
name_in_database(Oid database, const char *replicat)
{
	return psprintf("ddlgate_%u_%s", database, replicat);
}

char *
origin_name(const char *replicat)
{
	return name_in_database(MyDatabaseId, replicat);
}

bool
origin_exists(const char *replicat)
{
	return replorigin_by_name(origin_name(replicat), true) != InvalidRepOriginId;
}

void
origin_create(const char *replicat, XLogRecPtr position)
{
	RepOriginId origin;

	origin_drop(MyDatabaseId, replicat);
	origin = replorigin_create(origin_name(replicat));
	LockRelationOid(ReplicationOriginRelationId, RowExclusiveLock);
	replorigin_advance(origin, position, InvalidXLogRecPtr, true, true);
}

void
origin_rewind(const char *replicat)
{
	LockRelationOid(ReplicationOriginRelationId, RowExclusiveLock);
	replorigin_advance(replorigin_by_name(origin_name(replicat), false), InvalidXLogRecPtr,
					   InvalidXLogRecPtr, true, true);
}

XLogRecPtr
origin_progress(const char *replicat)
{
	RepOriginId origin = replorigin_by_name(origin_name(replicat), true);
	XLogRecPtr committed;
	XLogRecPtr passed;

	if (origin == InvalidRepOriginId)
		return InvalidXLogRecPtr;
	committed = replorigin_get_progress(origin, false);
	passed = shared_copy(replicat).applied;
	return Max(committed, passed);
}

static List *
names_starting_with(const char *prefix)
{
	List *origins = catalog_rows(ReplicationOriginRelationId, InvalidOid, 0, InvalidOid);
	List *names = NIL;

	foreach_ptr (HeapTupleData, row, origins)
	{
		char *name = text_to_cstring(&((Form_pg_replication_origin) GETSTRUCT(row))->roname);

		if (strncmp(name, prefix, strlen(prefix)) == 0)
			names = lappend(names, name);
	}
	return names;
}

void
origin_drop(Oid database, const char *replicat)
{
	List *names = replicat ? list_make1(name_in_database(database, replicat))
						   : names_starting_with(name_in_database(database, ""));

	foreach_ptr (const char, name, names)
		replorigin_drop_by_name(name, true, false);
	CommandCounterIncrement();
}
