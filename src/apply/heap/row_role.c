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

#include "apply/heap/row_role.h"
#include "util/compat.h"
#include "util/value_text.h"

#define PATH_PREFIX "search_path="

typedef struct RolePath
{
	Oid role;
	const char *path;
} RolePath;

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
	const struct config_string *setting =
		(const struct config_string *) compat_find_setting("search_path");

	return setting->gen.reset_source <= PGC_S_ARGV ? setting->reset_val : setting->boot_val;
}

const char *
row_role_path(Oid role)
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

/* No invalidation announces a change, so a path is kept only until the next statement or commit. */
static const char *
path_of(Applier *applier, Oid role)
{
	const char *path;
	RolePath *known;
	MemoryContext caller;

	foreach_ptr (RolePath, cached, applier->txn.role.paths)
		if (cached->role == role)
			return cached->path;
	path = row_role_path(role);
	caller = MemoryContextSwitchTo(applier->transaction_context);
	known = palloc(sizeof(RolePath));
	*known = (RolePath){role, pstrdup(path)};
	applier->txn.role.paths = lappend(applier->txn.role.paths, known);
	MemoryContextSwitchTo(caller);
	return known->path;
}

Oid
row_role_for(const Applier *applier, Relation relation)
{
	return OidIsValid(applier->run_as) ? applier->run_as : relation->rd_rel->relowner;
}

void
row_role_enter(Applier *applier, Oid role)
{
	RowRole *state = &applier->txn.role;
	const char *path;

	if (role == state->in_effect)
		return;
	row_role_leave(applier);
	path = path_of(applier, role);
	GetUserIdAndSecContext(&state->outer_user, &state->outer_security);
	SetUserIdAndSecContext(role, state->outer_security | SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);
	state->nest_level = setting_override("search_path", path);
	state->in_effect = role;
}

void
row_role_leave(Applier *applier)
{
	RowRole *state = &applier->txn.role;

	if (!OidIsValid(state->in_effect))
		return;
	AtEOXact_GUC(false, state->nest_level);
	SetUserIdAndSecContext(state->outer_user, state->outer_security);
	state->in_effect = InvalidOid;
}
