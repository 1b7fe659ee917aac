/*
 * created.c
 *		What a load has made so far: to tell it from what was there, and to take it back.
 *
 * Definitions that are committed in parts are listed in ddlgate.load_object.  They stand for a
 * snapshot that dies with the attempt, so the next one drops them and starts over.  Roles stay:
 * they belong to the whole server, and the next attempt finds them there.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/objectaccess.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/hsearch.h"
#include "utils/snapmgr.h"

#include "store/catalog.h"
#include "apply/rows/row_contents.h"
#include "store/copy_state.h"
#include "sync/job/created.h"

/* The share of the lock table that a transaction may count on.  The count is rough. */
#define LOCK_TABLE_SHARE 8

/* In place of a catalog, from release 1.0: the rows that it put in a table that was there before.
 */
#define ROWS_OF_TABLE InvalidOid

typedef struct CreatedObject
{
	Oid classid;
	Oid objid;
} CreatedObject;

typedef struct Created
{
	HTAB *objects;			/* NULL when no load is running */
	StringInfoData unsaved; /* "{classid,objid}" for each since the last commit */
	int locks;
} Created;

static Created created;
static object_access_hook_type next_hook;

static void
note(Oid classid, Oid objid)
{
	CreatedObject object = {classid, objid};
	bool known;

	hash_search(created.objects, &object, HASH_ENTER, &known);
	created.locks++;
	if (!known && is_objectclass_supported(classid) && !IsSharedRelation(classid))
		appendStringInfo(&created.unsaved, "%s{%u,%u}", created.unsaved.len ? "," : "", classid,
						 objid);
}

static void
note_creation(ObjectAccessType access, Oid classid, Oid objid, int column, void *argument)
{
	if (created.objects && access == OAT_POST_CREATE && column == 0)
		note(classid, objid);
	if (next_hook)
		next_hook(access, classid, objid, column, argument);
}

void
created_init(void)
{
	next_hook = object_access_hook;
	object_access_hook = note_creation;
}

static void
stop_noting(void *argument)
{
	created.objects = NULL;
}

void
created_start(MemoryContext context)
{
	MemoryContextCallback *at_end = MemoryContextAllocZero(context, sizeof(MemoryContextCallback));
	HASHCTL table = {
		.keysize = sizeof(CreatedObject), .entrysize = sizeof(CreatedObject), .hcxt = context};
	MemoryContext caller = MemoryContextSwitchTo(context);

	at_end->func = stop_noting;
	MemoryContextRegisterResetCallback(context, at_end);
	initStringInfo(&created.unsaved);
	created.locks = 0;
	created.objects =
		hash_create("ddlgate load", 1024, &table, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	MemoryContextSwitchTo(caller);
}

bool
created_by_load(Oid classid, Oid objid)
{
	CreatedObject object = {classid, objid};

	return hash_search(created.objects, &object, HASH_FIND, NULL) != NULL;
}

void
created_note_statement(void)
{
	created.locks++;
}

static int
lock_budget(void)
{
	return max_locks_per_xact * MaxBackends / LOCK_TABLE_SHARE;
}

bool
created_fills_lock_table(void)
{
	return created.locks > lock_budget();
}

void
created_save(const char *process)
{
	const char *args[] = {process, psprintf("{%s}", created.unsaved.data)};

	catalog_execute("INSERT INTO ddlgate.load_object (process, classid, objid)"
					" SELECT $1, pairs[i][1], pairs[i][2]"
					" FROM CAST($2 AS oid[]) pairs, generate_subscripts(pairs, 1) i ORDER BY i",
					lengthof(args), args);
	resetStringInfo(&created.unsaved);
	created.locks = 0;
}

void
created_keep(const char *process)
{
	catalog_execute("DELETE FROM ddlgate.load_object WHERE process = $1", 1, &process);
}

static bool
still_exists(const ObjectAddress *object)
{
	Relation catalog = table_open(object->classId, AccessShareLock);
	bool found = get_catalog_object_by_oid(catalog, get_object_attnum_oid(object->classId),
										   object->objectId) != NULL;

	table_close(catalog, AccessShareLock);
	return found;
}

static void
take_back(Oid classid, Oid objid)
{
	ObjectAddress object = {classid == ROWS_OF_TABLE ? RelationRelationId : classid, objid, 0};

	if (!still_exists(&object))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	if (classid == ROWS_OF_TABLE)
		(void) contents_delete(objid, (WaitHook){0});
	else
		performDeletion(&object, DROP_CASCADE, PERFORM_DELETION_QUIETLY);
	PopActiveSnapshot();
	CommandCounterIncrement();
}

/* Drops the newest objects first, so that little cascades.  A part is dropped with its whole. */
static bool
undo_some(const char *process)
{
	const char *args[] = {process, psprintf("%d", Max(lock_budget() / LOCK_TABLE_SHARE, 1))};
	List *rows = catalog_query(
		"WITH taken AS (DELETE FROM ddlgate.load_object WHERE process = $1 AND id IN"
		"  (SELECT id FROM ddlgate.load_object WHERE process = $1 ORDER BY id DESC LIMIT $2::int)"
		"  RETURNING *)"
		" SELECT classid, objid, EXISTS (SELECT FROM pg_depend d WHERE deptype IN ('i', 'e', 'P')"
		"  AND (d.classid, d.objid, d.objsubid) = (t.classid, t.objid, 0)) AS is_part FROM taken t"
		" ORDER BY id DESC",
		lengthof(args), args);

	foreach_ptr (const QueryRow, row, rows)
	{
		if (!column_is_true(row, "is_part") && !mark_is_one(column_oid(row, "classid")))
			take_back(column_oid(row, "classid"), column_oid(row, "objid"));
	}
	return rows != NIL;
}

void
created_undo(Applier *applier)
{
	MemoryContext caller = CurrentMemoryContext;
	bool more = true;

	Assert(!IsTransactionState());
	while (more)
	{
		applier_begin(applier);
		more = undo_some(applier->name);
		CommitTransactionCommand();
	}
	MemoryContextSwitchTo(caller);
}
