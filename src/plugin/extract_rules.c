/*
 * extract_rules.c
 *		The extract's rules, as they stood when the transaction being decoded began.
 *
 * Transactions are decoded in commit order, each under the snapshot that it began with.  One that
 * spans a change of rules therefore reads the old ones after the change has been announced, and
 * what it read must serve no other.
 *
 * Capture, though, judges each statement by the latest rules.  So from a statement on, its
 * transaction's rows follow those too, or a table that it made would arrive without them.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "plugin/extract_rules.h"
#include "store/catalog.h"
#include "store/rule_store.h"

void
extract_init(Extract *extract, const char *name)
{
	*extract = (Extract){
		.name = name,
		.context = AllocSetContextCreate(CurrentMemoryContext, "ddlgate extract rules",
										 ALLOCSET_DEFAULT_SIZES),
	};
}

static void
read_rules(Extract *extract)
{
	Snapshot snapshot = GetCatalogSnapshot(InvalidOid);
	MemoryContext caller;

	extract->read_xmin = snapshot->xmin;
	extract->read_commits = snapshot->xcnt;
	MemoryContextReset(extract->context);
	caller = MemoryContextSwitchTo(extract->context);
	extract->rules = catalog_installed() ? rule_store_load(extract->name) : NULL;
	MemoryContextSwitchTo(caller);
	if (extract->rules == NULL || extract->rules->kind != PROCESS_EXTRACT)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("extract \"%s\" does not exist at this point of the stream", extract->name),
			errdetail("It, or the extension, was dropped, and DDL since then was not captured."),
			errhint("Add the extract again, then CALL ddlgate.resync() on the target."));
}

bool
extract_refresh(Extract *extract, const ReorderBufferTXN *txn)
{
	uint64 generation = catalog_generation();
	bool began_after;

	if (extract->rules == NULL || generation != extract->generation)
	{
		extract->generation = generation;
		extract->changed_by = txn->final_lsn;
		extract->current = false;
	}
	began_after = txn->base_snapshot_lsn > extract->changed_by;
	if (extract->current && began_after)
		return false;
	read_rules(extract);
	extract->current = began_after;
	return true;
}

bool
extract_catch_up(Extract *extract, const ReorderBufferTXN *txn)
{
	Snapshot snapshot = GetCatalogSnapshot(InvalidOid);

	if (catalog_generation() == extract->generation && snapshot->xmin == extract->read_xmin &&
		snapshot->xcnt == extract->read_commits)
		return false;
	return extract_refresh(extract, txn);
}
