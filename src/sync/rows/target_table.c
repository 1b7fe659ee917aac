/*
 * target_table.c
 *		What is done to a target table before and after its rows are copied.
 *
 * A table has all its indexes before its rows come, so that the stream's DDL finds them.  Rows are
 * written without index entries, and the indexes rebuilt.  Where several transactions write the
 * rows, the indexes are invalid meanwhile, as after a concurrent build that failed.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "commands/vacuum.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "apply/rows/refill_write.h"
#include "apply/rows/row_contents.h"
#include "store/catalog.h"
#include "store/copy_state.h"
#include "store/slots.h"
#include "sync/job/second_try.h"
#include "sync/rows/target_table.h"
#include "util/catalog_rows.h"
#include "util/compat.h"
#include "util/subtransaction.h"
#include "util/value_text.h"

bool
target_has_readers(void)
{
	return slots_reading(NULL) != NIL ||
		   catalog_query("SELECT FROM pg_replication_slots WHERE database = current_database()", 0,
						 NULL) != NIL;
}

void
target_suspend_indexes(Oid relid)
{
	Relation table = table_open(relid, AccessExclusiveLock);
	Relation pg_index = table_open(IndexRelationId, RowExclusiveLock);

	foreach_ptr (HeapTupleData, row,
				 catalog_rows(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, relid))
	{
		Form_pg_index index = (Form_pg_index) GETSTRUCT(row);

		index->indisvalid = index->indisready = false;
		CatalogTupleUpdate(pg_index, &row->t_self, row);
	}
	CacheInvalidateRelcache(table);
	table_close(pg_index, RowExclusiveLock);
	table_close(table, NoLock);
}

/* The server builds them as the table's owner, and makes invalid ones valid. */
static void
reindex(const void *relid)
{
	compat_reindex(*(const Oid *) relid, REINDEX_REL_CHECK_CONSTRAINTS, &(ReindexParams){0});
}

void
target_rebuild_indexes(Oid relid, List *settings)
{
	int nest_level = value_text_pin_some(settings);

	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	run_with_second_try(reindex, &relid,
						GetSysCacheOid1(RELOID, Anum_pg_class_relowner, ObjectIdGetDatum(relid)));
	PopActiveSnapshot();
	AtEOXact_GUC(false, nest_level);
}

static void
analyze(const void *relid)
{
	VacuumParams parameters = {.options = VACOPT_ANALYZE, .log_min_duration = -1};

	PushActiveSnapshot(GetTransactionSnapshot());
	analyze_rel(*(const Oid *) relid, NULL, &parameters, NIL, true, GetAccessStrategy(BAS_VACUUM));
	PopActiveSnapshot();
}

void
target_analyze(Oid relid)
{
	ErrorData *error;

	CommandCounterIncrement();
	error = subtransaction_try(analyze, &relid);
	if (error != NULL && error_is_passing(error->sqlerrcode))
		ReThrowError(error);
	if (error != NULL)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("could not analyze table \"%s\": %s", get_rel_name(relid), error->message));
}

/* New storage is quick, but no slot hears of it.  A delete needs a valid key to be logged. */
static void
discard_parts(Applier *applier, Oid relid)
{
	bool is_read = target_has_readers();

	LockRelationOid(relid, AccessExclusiveLock);
	if (get_rel_relkind(relid) != RELKIND_RELATION)
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	if (!is_read)
		refill_empty(applier, relid);
	target_rebuild_indexes(relid, NIL);
	if (is_read)
		(void) contents_delete(relid, (WaitHook){0});
	PopActiveSnapshot();
}

void
target_discard_parts(Applier *applier)
{
	foreach_oid (relid, marks_read(applier->name, MARK_IN_PARTS))
		discard_parts(applier, relid);
	marks_clear(applier->name, MARK_IN_PARTS);
}
