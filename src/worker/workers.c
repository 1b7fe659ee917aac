/*
 * workers.c
 *		Where each kind of worker in a database begins.
 *
 * A replicat's worker stays for as long as the replicat is started.  A maintenance worker stays for
 * a moment: it tells shared memory of the database's processes, which the launcher cannot read, and
 * expires old history.  A replicat starts copy jobs and apply workers itself.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "shmem/control.h"
#include "shmem/live.h"
#include "shmem/shared.h"
#include "shmem/table_stats.h"
#include "store/catalog.h"
#include "store/journal.h"
#include "store/own_tables.h"
#include "store/process.h"
#include "store/versions.h"
#include "sync/rows/job_loop.h"
#include "worker/lane.h"
#include "worker/replicat.h"

extern PGDLLEXPORT void ddlgate_replicat_main(Datum database);
extern PGDLLEXPORT void ddlgate_copy_job_main(Datum handle);
extern PGDLLEXPORT void ddlgate_lane_main(Datum handle);
extern PGDLLEXPORT void ddlgate_maintenance_main(Datum database);

static void
override_setting(const char *name, const char *value)
{
	SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
}

/* A database's owner chooses its default settings; these must not reach a superuser's worker. */
static void
connect_worker(Oid database)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();

	override_setting("default_transaction_isolation", "read committed");
	override_setting("default_transaction_read_only", "off");
	override_setting("search_path", "pg_catalog");
	override_setting("role", "none");
	override_setting("application_name", MyBgworkerEntry->bgw_name);
	BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);
}

static bool
replicat_is_started(const char *name)
{
	const ReplicatState *state = NULL;
	bool started;

	StartTransactionCommand();
	process_lock(name, ShareLock);
	if (catalog_usable())
		state = replicat_state(name);
	started = state != NULL && state->started;

	/* Retire while holding the lock, so as not to undo a start_replicat that commits next. */
	if (!started)
		live_retire();
	CommitTransactionCommand();
	return started;
}

void
ddlgate_replicat_main(Datum database)
{
	const char *name = MyBgworkerEntry->bgw_extra;

	if (!live_attach(DatumGetObjectId(database), name))
		return;
	connect_worker(DatumGetObjectId(database));
	if (!replicat_is_started(name))
		return;
	replicat_run(name);
	live_retire();
}

/* A table that has been shown as copied must outlast a crash, so a job's commits are flushed. */
void
ddlgate_copy_job_main(Datum handle)
{
	dsm_segment *segment = dsm_attach(DatumGetUInt32(handle));

	if (segment == NULL)
		return;
	connect_worker(((const Board *) dsm_segment_address(segment))->database);
	override_setting("synchronous_commit", "local");
	job_loop_in_worker(segment);
}

void
ddlgate_lane_main(Datum handle)
{
	dsm_segment *segment = dsm_attach(DatumGetUInt32(handle));

	if (segment == NULL)
		return;
	connect_worker(((const LaneBoard *) dsm_segment_address(segment))->database);
	lane_run(segment, (unsigned char) MyBgworkerEntry->bgw_extra[0]);
}

/* An extract needs an entry so that later rounds visit its database and expire its history. */
static void
enrol_extracts(void)
{
	List *rows = catalog_query("SELECT name FROM ddlgate.process WHERE kind = 'e'", 0, NULL);

	foreach_ptr (const QueryRow, row, rows)
		shared_add(column_text(row, "name"));
}

static void
enrol_replicats(void)
{
	List *states = replicat_states();

	foreach_ptr (const ReplicatState, state, states)
	{
		if (replicat_enrol(state) && state->started)
			worker_want(MyDatabaseId, state->name);
	}
}

void
ddlgate_maintenance_main(Datum database)
{
	maintenance_attach();
	connect_worker(DatumGetObjectId(database));
	override_setting("lock_timeout", "2s"); /* other databases are waiting for their turn */
	override_setting("synchronous_commit", "local");

	StartTransactionCommand();
	if (catalog_installed() && !catalog_usable())
		ereport(WARNING,
				errmsg("ddlgate's catalog in database \"%s\" is not of version %s",
					   get_database_name(MyDatabaseId), CATALOG_VERSION),
				errdetail("Its replicats do not run."), errhint("%s", catalog_version_hint()));
	if (catalog_usable())
	{
		enrol_replicats();
		enrol_extracts();
		own_tables_unpublish();
		process_note_key();
		journal_expire();
		versions_expire();
		foreach_ptr (const TableStats, table, table_stats_list())
			if (get_rel_relkind(table->relid) == '\0')
				table_stats_forget(MyDatabaseId, NULL, table->relid);
	}
	CommitTransactionCommand();
	maintenance_succeed();
}
