/*
 * ddlgate.c
 *		Loading the library.
 *
 * Loaded any other way than by shared_preload_libraries it only follows the catalog, so that
 * check_setup and DROP EXTENSION still work; whatever needs more calls shared_require().
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "admin/in_flight.h"
#include "admin/pending.h"
#include "admin/removal.h"
#include "apply/ddl/ddl_apply.h"
#include "apply/lines/discards.h"
#include "capture/capture.h"
#include "capture/fence.h"
#include "crypto/enckeys.h"
#include "crypto/key.h"
#include "params/files.h"
#include "plugin/backlog.h"
#include "plugin/standby_wait.h"
#include "plugin/table_cache.h"
#include "publish/excluded_users.h"
#include "publish/stamping.h"
#include "secrets/log_mask.h"
#include "shmem/shared.h"
#include "shmem/stats.h"
#include "shmem/table_stats.h"
#include "store/catalog.h"
#include "store/journal.h"
#include "store/own_tables.h"
#include "store/versions.h"
#include "sync/job/created.h"
#include "sync/schema/owner_rights.h"
#include "sync/schema/pg_dump.h"
#include "wire/formats.h"
#include "worker/launcher.h"
#include "worker/replicat.h"
#include "worker/standbys.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	catalog_init();
	own_tables_init();
	if (!process_shared_preload_libraries_in_progress)
		return;

	wire_formats_init();
	shared_init();
	key_init();
	enckeys_init();
	params_files_init();
	discards_init();
	log_mask_init();
	journal_init();
	pg_dump_init();
	created_init();
	replicat_init();
	standbys_init();
	launcher_init();
	fence_init();
	excluded_users_init();
	versions_init();
	stamping_init();
	capture_init();
	apply_init();
	tables_init();
	backlog_init();
	standby_wait_init();

	/* The later is called first: a dropped process is forgotten after its last counts are added. */
	pending_init();
	stats_init();
	table_stats_init();

	/* Each of these hooks must run outside those before it. */
	in_flight_init();
	removal_init();
	owner_rights_init();

	MarkGUCPrefixReserved("ddlgate");
}
