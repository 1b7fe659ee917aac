/*
 * catalog.c
 *		Finding ddlgate's own tables, and running its own SQL.
 *
 * The view ddlgate.version is the last thing that the script of version 1.0 makes, so DROP
 * EXTENSION removes it before the rules.  While it is there they can be read, also by the output
 * plugin, which looks into the middle of transactions.  Anyone may make a schema and a view of that
 * name, so pg_extension has the last word; what it said is kept until the view is invalidated.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "shmem/shared.h"
#include "store/catalog.h"
#include "util/value_text.h"

typedef struct Installation
{
	Oid marker; /* the view ddlgate.version; InvalidOid if the rest is not known */
	Oid extension;
	Oid schema;
	Oid owner;
	NameData version;
} Installation;

/* The caller's identity and settings, while ddlgate's own are in effect. */
typedef struct Caller
{
	Oid user;
	int security_context;
	int guc_level;
} Caller;

static Installation installation;
static uint64 generation = 1;
static bool hidden;

/* While the marker is not known, any invalidation might be for it. */
static void
forget_installation(Datum argument, Oid relid)
{
	if (OidIsValid(relid) && OidIsValid(installation.marker) && relid != installation.marker)
		return;
	installation.marker = InvalidOid;
	generation++;
}

void
catalog_init(void)
{
	CacheRegisterRelcacheCallback(forget_installation, 0);
}

static bool
read_extension(void)
{
	Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	bool found;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("ddlgate"));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	found = HeapTupleIsValid(tuple);
	if (found)
	{
		bool isnull;
		Datum version = heap_getattr(tuple, Anum_pg_extension_extversion,
									 RelationGetDescr(extensions), &isnull);

		installation.extension = ((Form_pg_extension) GETSTRUCT(tuple))->oid;
		installation.schema = ((Form_pg_extension) GETSTRUCT(tuple))->extnamespace;
		installation.owner = ((Form_pg_extension) GETSTRUCT(tuple))->extowner;
		namestrcpy(&installation.version, TextDatumGetCString(version));
	}
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	return found;
}

static bool
find_installation(void)
{
	Oid schema = catalog_schema();
	Oid marker = OidIsValid(schema) ? get_relname_relid("version", schema) : InvalidOid;

	if (!OidIsValid(marker) || !read_extension() || installation.schema != schema)
		return false;
	installation.marker = marker;
	return true;
}

bool
catalog_installed(void)
{
	if (hidden || IsBinaryUpgrade)
		return false;
	if (!OidIsValid(installation.marker) && !find_installation())
		return false;

	if (!creating_extension || CurrentExtensionObject != installation.extension)
		return true;

	/* One of the extension's scripts is running, and the next may change the version again. */
	installation.marker = InvalidOid;
	return false;
}

bool
catalog_is_current(void)
{
	return catalog_installed() && namestrcmp(&installation.version, CATALOG_VERSION) == 0;
}

bool
catalog_usable(void)
{
	return catalog_is_current() ||
		   (catalog_installed() && namestrcmp(&installation.version, CATALOG_EARLIER_VERSION) == 0);
}

const char *
catalog_version_hint(void)
{
	if (catalog_usable())
		return "Run ALTER EXTENSION ddlgate UPDATE in this database.";
	return "Install the release of ddlgate that has the catalog's version, and restart the server.";
}

void
catalog_hide(bool hide)
{
	hidden = hide;
}

void
catalog_invalidate(void)
{
	if (catalog_installed())
		CacheInvalidateRelcacheByRelid(installation.marker);
}

uint64
catalog_generation(void)
{
	return generation;
}

static void
require_installed(void)
{
	if (!catalog_installed())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("extension \"ddlgate\" is not installed in this database"),
				errhint("Run CREATE EXTENSION ddlgate."));

	/* The output plugin sees the catalog as it was, which no command could mend, so it goes on. */
	if (!catalog_usable() && !HistoricSnapshotActive())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("ddlgate's catalog has version %s, but its library needs version %s",
					   NameStr(installation.version), CATALOG_VERSION),
				errhint("%s", catalog_version_hint()));
}

void
catalog_require(void)
{
	shared_require();
	require_installed();
}

Oid
catalog_schema(void)
{
	return OidIsValid(installation.marker) ? installation.schema
										   : get_namespace_oid("ddlgate", true);
}

Oid
catalog_owner(void)
{
	Assert(OidIsValid(installation.owner));
	return installation.owner;
}

Oid
catalog_table(const char *name)
{
	Oid relid;

	require_installed();
	relid = get_relname_relid(name, installation.schema);
	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table \"ddlgate.%s\" is missing", name),
				errhint("Drop extension ddlgate and create it again."));
	return relid;
}

void
catalog_begin(void)
{
	MemoryContext caller = CurrentMemoryContext;

	StartTransactionCommand();
	MemoryContextSwitchTo(caller);
}

void
catalog_commit(void)
{
	MemoryContext caller = CurrentMemoryContext;

	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
}

/* An error needs no undoing: aborting the transaction or subtransaction restores all of this. */
static Caller
become_owner(void)
{
	Caller caller;

	require_installed();
	GetUserIdAndSecContext(&caller.user, &caller.security_context);
	SetUserIdAndSecContext(installation.owner,
						   caller.security_context | SECURITY_LOCAL_USERID_CHANGE);
	caller.guc_level = setting_override("search_path", "pg_catalog, pg_temp");
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	return caller;
}

static void
become_caller(const Caller *caller)
{
	SPI_finish();
	PopActiveSnapshot();
	AtEOXact_GUC(true, caller->guc_level);
	SetUserIdAndSecContext(caller->user, caller->security_context);
}

static void
run(const char *sql, int nargs, const char *const *args)
{
	Oid *types = palloc(nargs * sizeof(Oid));
	Datum *values = palloc0(nargs * sizeof(Datum));
	char *nulls = palloc(nargs);
	int result;

	for (int i = 0; i < nargs; i++)
	{
		types[i] = TEXTOID;
		nulls[i] = args[i] ? ' ' : 'n';
		if (args[i] != NULL)
			values[i] = CStringGetTextDatum(args[i]);
	}
	result = SPI_execute_with_args(sql, nargs, types, values, nulls, false, 0);
	if (result < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(result));
}

uint64
catalog_execute(const char *sql, int nargs, const char *const *args)
{
	Caller caller = become_owner();
	uint64 count;

	run(sql, nargs, args);
	count = SPI_processed;
	become_caller(&caller);
	return count;
}

List *
catalog_query(const char *sql, int nargs, const char *const *args)
{
	MemoryContext context = CurrentMemoryContext;
	Caller caller = become_owner();
	List *names = NIL;
	List *rows = NIL;

	run(sql, nargs, args);
	Assert(SPI_tuptable != NULL);
	MemoryContextSwitchTo(context);
	for (int column = 1; column <= SPI_tuptable->tupdesc->natts; column++)
		names = lappend(names, SPI_fname(SPI_tuptable->tupdesc, column));
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		QueryRow *row = palloc0(sizeof(QueryRow));

		row->names = names;
		for (int column = 1; column <= list_length(names); column++)
			row->values = lappend(
				row->values, SPI_getvalue(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, column));
		rows = lappend(rows, row);
	}
	become_caller(&caller);
	return rows;
}
