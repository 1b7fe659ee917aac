/*
 * row_role.c
 *		The role that a table's code runs as.
 *
 * Defaults, checks, index expressions and triggers are written by a table's owner, so they get the
 * owner's rights and no way to leave them.  They may name objects without a schema, so they also
 * get the search_path that the owner would have on connecting.  A role stays in effect for as long
 * as consecutive rows need it.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_db_role_setting.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

#include "apply/heap/row_role.h"
#include "util/compat.h"

#define PATH_PREFIX "search_path="

typedef struct RolePath
{
	Oid role;
	char path[FLEXIBLE_ARRAY_MEMBER];
} RolePath;

static Oid role_in_effect = InvalidOid;
static Oid outer_user;
static int outer_security;
static int settings_level;

/* Of RolePath.  No invalidation announces a change, so they are kept only briefly. */
static List *known_paths = NIL;

static char *
path_among(ArrayType *settings)
{
	ArrayIterator iterator = array_create_iterator(settings, 0, NULL);
	Datum item;
	bool isnull;

	while (array_iterate(iterator, &item, &isnull))
	{
		char *setting = isnull ? "" : TextDatumGetCString(item);

		if (pg_strncasecmp(setting, PATH_PREFIX, strlen(PATH_PREFIX)) == 0)
			return setting + strlen(PATH_PREFIX);
	}
	return NULL;
}

/* What ALTER ROLE or ALTER DATABASE set for this pair, where InvalidOid means all; or NULL. */
static char *
stored_path(Relation catalog, Oid database, Oid role)
{
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;
	char *path = NULL;

	ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(database));
	ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(role));
	scan = systable_beginscan(catalog, DbRoleSettingDatidRolidIndexId, true, NULL, 2, keys);
	tuple = systable_getnext(scan);
	if (tuple != NULL)
	{
		bool isnull;
		Datum settings = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig,
									  RelationGetDescr(catalog), &isnull);

		if (!isnull)
			path = path_among(DatumGetArrayTypeP(settings));
	}
	systable_endscan(scan);
	return path;
}

/* The server's default, which is not this worker's if its own login or database overrode it. */
static const char *
server_path(void)
{
	static const struct config_string *setting = NULL;

	if (setting == NULL)
		setting = (const struct config_string *) compat_find_setting("search_path");
	return setting->gen.reset_source <= PGC_S_ARGV ? setting->reset_val : setting->boot_val;
}

static const char *
path_on_connecting(Oid role)
{
	const Oid precedence[][2] = {{MyDatabaseId, role},
								 {InvalidOid, role},
								 {MyDatabaseId, InvalidOid},
								 {InvalidOid, InvalidOid}};
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	const char *path = NULL;

	for (size_t i = 0; path == NULL && i < lengthof(precedence); i++)
		path = stored_path(catalog, precedence[i][0], precedence[i][1]);
	table_close(catalog, AccessShareLock);
	return path != NULL ? path : server_path();
}

static const char *
path_of(Oid role)
{
	const char *path;
	RolePath *known;
	ListCell *cell;
	MemoryContext caller;

	foreach (cell, known_paths)
	{
		known = lfirst(cell);
		if (known->role == role)
			return known->path;
	}
	path = path_on_connecting(role);
	caller = MemoryContextSwitchTo(TopMemoryContext);
	known = palloc(offsetof(RolePath, path) + strlen(path) + 1);
	known->role = role;
	memcpy(known->path, path, strlen(path) + 1);
	known_paths = lappend(known_paths, known);
	MemoryContextSwitchTo(caller);
	return known->path;
}

Oid
row_role_for(const Applier *applier, Relation relation)
{
	return OidIsValid(applier->run_as) ? applier->run_as : relation->rd_rel->relowner;
}

void
row_role_enter(Oid role)
{
	const char *path;

	if (role == role_in_effect)
		return;
	row_role_leave();
	path = path_of(role);

	GetUserIdAndSecContext(&outer_user, &outer_security);
	SetUserIdAndSecContext(role, outer_security | SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);
	settings_level = NewGUCNestLevel();
	role_in_effect = role;
	set_config_option("search_path", path, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
					  false);
}

void
row_role_leave(void)
{
	if (!OidIsValid(role_in_effect))
		return;
	AtEOXact_GUC(false, settings_level);
	SetUserIdAndSecContext(outer_user, outer_security);
	role_in_effect = InvalidOid;
}

void
row_role_finish(void)
{
	row_role_leave();
	row_role_forget();
}

void
row_role_forget(void)
{
	role_in_effect = InvalidOid;
	list_free_deep(known_paths);
	known_paths = NIL;
}
