/*
 * conflict_latest.c
 *		AUTOCDR: the latest change of a key wins.
 *
 * Every change has a stamp and a whole row, so each end comes to hold the row with the latest
 * stamp, in whatever order they arrive.  A change of key is a delete and an insert.
 *
 * A key that has no row cannot be locked.  So the server's clock is raised before the search, which
 * waits for any writer that it meets: one that it does not meet gets a later stamp.  And a
 * database's replicats take turns.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "apply/heap/row_versions.h"
#include "apply/heap/row_write.h"
#include "apply/rows/conflict.h"
#include "apply/rows/conflict_latest.h"
#include "apply/rows/row_change.h"
#include "publish/wal_message.h"
#include "shmem/shared.h"
#include "store/rule_store.h"

#define TOLERATED_SKEW_MS 10000

/* What a change does to one key. */
typedef struct Step
{
	const WireValue *old_row; /* NULL if the source had no row with the key */
	const WireValue *new_row; /* NULL if it has none now */
} Step;

static bool
has_cascade(void)
{
	foreach_ptr (const RuleSet, extract, rule_store_extracts())
		if (extract->options.passes_stamps)
			return true;
	return false;
}

static void
pass_on(Applier *applier, Stamp stamp)
{
	StringInfo payload = makeStringInfo();

	row_flush_all(applier);
	wire_put_stamp(payload, stamp);
	wal_message_write(WAL_MESSAGE_STAMP, NULL, payload);
}

static void
note_clock(Applier *applier, Stamp stamp)
{
	(void) shared_raise_clock(stamp.time);
	if (applier->link.has_told_of_clock ||
		!TimestampDifferenceExceeds(GetCurrentStatementStartTimestamp(), stamp.time,
									TOLERATED_SKEW_MS))
		return;
	applier->link.has_told_of_clock = true;
	ereport(WARNING,
			errmsg("replicat \"%s\" has a change from the future, stamped %s", applier->name,
				   timestamptz_to_str(stamp.time)),
			errdetail("The ends still converge, but until then the later of two changes may lose."),
			errhint("Set the servers' clocks."));
}

static RowVersions *
begin_change(Applier *applier)
{
	OpenTables *open = &applier->txn.open;
	Stamp stamp = applier->txn.circumstances.stamp;

	if (open->versions == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(open->context);

		open->versions = row_versions_open(applier);
		open->passed_on = (Stamp){-1};
		MemoryContextSwitchTo(caller);
	}
	if (!stamp_equals(stamp, open->passed_on))
	{
		note_clock(applier, stamp);
		if (has_cascade())
			pass_on(applier, stamp);
		open->passed_on = stamp;
	}
	return open->versions;
}

static VersionKey
key_of(RowBinding *binding, TupleTableSlot *wanted, Stamp *truncated)
{
	RowRoute *leaf = row_route_for(binding->tree, wanted);
	RowTarget *target = leaf->target;

	if (!target->knows_versions)
	{
		MemoryContext caller = MemoryContextSwitchTo(target->estate->es_query_cxt);

		target->primary_key = versions_key_columns(target->relation);
		MemoryContextSwitchTo(caller);
		target->knows_versions = true;
		target->truncated =
			row_versions_find(binding->applier->txn.open.versions,
							  (VersionKey){RelationGetRelid(target->relation), VERSION_OF_TABLE});
	}
	*truncated = target->truncated;
	return versions_key(target->relation, target->primary_key, row_route_convert(leaf, wanted));
}

static ConflictKind
type_of(Step step, bool exists)
{
	if (step.old_row == NULL)
		return CONFLICT_INSERT_EXISTS;
	if (step.new_row == NULL)
		return exists ? CONFLICT_DELETE_EXISTS : CONFLICT_DELETE_MISSING;
	return exists ? CONFLICT_UPDATE_EXISTS : CONFLICT_UPDATE_MISSING;
}

static bool
differs_from_source(RowBinding *binding, Step step, const RowRoute *holder, TupleTableSlot *stored)
{
	Bitmapset *unsent = NULL;
	TupleTableSlot *old;

	if (step.old_row == NULL || stored == NULL)
		return (step.old_row == NULL) != (stored == NULL);
	old = row_read_image(binding, step.old_row, &unsent);
	return !bms_is_subset(
		conflict_differences(binding, old, conflict_local_row(binding, holder, stored)), unsent);
}

/* A change that cannot be placed in the order is applied only where nothing speaks against it. */
static void
require_certainty(const RowBinding *binding, ConflictKind type, Stamp stamp, Stamp known)
{
	if (stamp.time == 0)
		conflict_refuse(
			binding, type, "the change has no stamp",
			"Give the table AUTOCDR in the source's extract too.  For this change, mend the row or add a REPERROR rule.");
	if (known.time == 0 && stamp.time < GetCurrentTimestamp() - versions_retention * USECS_PER_SEC)
		conflict_refuse(binding, type, "the change is older than ddlgate.tombstone_retention",
						"Mend the row, or add a REPERROR rule and repair the table afterwards.");
}

/* False if the row must be found again. */
static bool
overwrite(RowBinding *binding, Step step, RowRoute *holder, TupleTableSlot *stored)
{
	TupleTableSlot *row;

	if (step.new_row == NULL)
		return row_change_delete(binding, holder, stored);
	row = row_read_over(binding, step.new_row, holder, stored);
	row_reset_unknown(binding, row);
	return row_change_update(binding, holder, stored, row);
}

/* The next end must hear of a delete even if this one has no row to delete. */
static void
fill_absence(RowBinding *binding, Step step)
{
	if (step.new_row != NULL || has_cascade())
		row_change_insert_now(binding, step.new_row != NULL ? step.new_row : step.old_row);
	if (step.new_row == NULL && has_cascade())
		(void) row_change_apply(
			binding, &(RowChange){ROW_DELETE, .old_row = unconstify(WireValue *, step.old_row)},
			true);
}

/* Equal keys can be stored differently, as {1.0} and {1.00} are. */
static Stamp
version_by_other_spelling(RowVersions *versions, VersionKey key, const RowRoute *holder,
						  TupleTableSlot *stored)
{
	VersionKey own = versions_key(holder->target->relation, holder->target->primary_key, stored);

	return own.key != key.key ? row_versions_find(versions, own) : (Stamp){0};
}

static bool
try_step(RowBinding *binding, RowVersions *versions, Step step)
{
	Stamp stamp = binding->applier->txn.circumstances.stamp;
	const WireValue *named = step.new_row != NULL ? step.new_row : step.old_row;
	TupleTableSlot *wanted = row_read_key(binding, named, NULL);
	RowRoute *holder = NULL;
	TupleTableSlot *stored = row_change_find(binding, wanted, step.old_row != NULL, &holder);
	ConflictKind type = type_of(step, stored != NULL);
	List *rows = NIL;
	VersionKey key;
	Stamp barrier;
	Stamp known;
	Stamp other;
	bool wins;
	bool done = true;

	if (binding->misplaced)
		return true;
	key = key_of(binding, wanted, &barrier);
	other = stored != NULL ? version_by_other_spelling(versions, key, holder, stored) : (Stamp){0};
	known = row_versions_find(versions, key);
	barrier = stamp_is_later(other, barrier) ? other : barrier;
	wins = stamp.time == 0 || !(stamp_is_later(known, stamp) || stamp_is_later(barrier, stamp));
	if (!wins || differs_from_source(binding, step, holder, stored))
	{
		require_certainty(binding, type, stamp, stamp_is_later(known, barrier) ? known : barrier);
		rows = conflict_describe(binding, holder, stored, named);
	}
	if (wins && stored != NULL)
		done = overwrite(binding, step, holder, stored);
	else if (wins)
		fill_absence(binding, step);
	if (stored != NULL)
		ExecClearTuple(stored);
	if (!done || binding->misplaced)
		return done;
	if (wins && stamp_is_later(stamp, known))
		row_versions_advance(versions, key, stamp,
							 stored != NULL			? KEY_LOCKED
							 : step.new_row != NULL ? KEY_INSERTED
													: KEY_FREE);
	if (rows != NIL)
		conflict_record(binding, type, wins ? "OVERWRITE" : "IGNORE", rows);
	return true;
}

/* A key with no version is nearly always new, so it can wait in the buffer.  A clash is retried. */
static bool
insert_on_trust(RowBinding *binding, RowVersions *versions, const WireValue *row)
{
	Applier *applier = binding->applier;
	Stamp stamp = applier->txn.circumstances.stamp;
	TupleTableSlot *wanted;
	Stamp truncated;
	VersionKey key;

	if (stamp.time == 0 || applier != MyApplier || applier->distrusts_inserts ||
		applier->txn.careful || !row_versions_are_quiet(versions))
		return false;
	wanted = row_read_key(binding, row, NULL);
	if (row_is_misplaced(binding, wanted, true))
		return true;
	key = key_of(binding, wanted, &truncated);
	if (row_versions_find(versions, key).time != 0 || stamp_is_later(truncated, stamp))
		return false;
	applier->txn.has_trusted_insert = true;
	row_change_insert(binding, row);
	row_versions_advance(versions, key, stamp, KEY_INSERTED);
	return true;
}

static void
apply_step(RowBinding *binding, RowVersions *versions, Step step)
{
	if (step.old_row == NULL && insert_on_trust(binding, versions, step.new_row))
		return;
	while (!try_step(binding, versions, step))
		CHECK_FOR_INTERRUPTS();
}

static bool
changes_key(const RowBinding *binding, const WireValue *old_row, const WireValue *new_row)
{
	for (int i = 0; i < binding->nreaders; i++)
	{
		const ColumnPair *pair = &binding->readers[i].pair;

		if (pair->literal == NULL && bms_is_member(pair->column, binding->tree->key.columns) &&
			(old_row[pair->source].length != new_row[pair->source].length ||
			 (new_row[pair->source].length > 0 &&
			  memcmp(old_row[pair->source].data, new_row[pair->source].data,
					 new_row[pair->source].length) != 0)))
			return true;
	}
	return false;
}

/* Rows that are only inserted come out the same.  They share a version, which a truncate needs. */
static void
insert_keyless(RowBinding *binding, RowVersions *versions, const WireValue *row)
{
	Stamp stamp = binding->applier->txn.circumstances.stamp;
	Bitmapset *unsent = NULL;
	TupleTableSlot *image = row_read_image(binding, row, &unsent);
	Stamp truncated;
	VersionKey key;

	if (row_is_misplaced(binding, image, false))
		return;
	key = key_of(binding, image, &truncated);
	if (stamp.time != 0 && stamp_is_later(truncated, stamp))
	{
		conflict_record(binding, CONFLICT_INSERT_EXISTS, "IGNORE",
						conflict_describe(binding, NULL, NULL, row));
		return;
	}
	row_change_insert(binding, row);
	if (stamp_is_later(stamp, row_versions_find(versions, key)))
		row_versions_advance(versions, key, stamp, KEY_LOCKED);
}

/* The old row of an update that was logged before the table had REPLICA IDENTITY FULL. */
static const WireValue *
unlogged_row(const RowBinding *binding)
{
	WireValue *row = palloc(binding->table->wire.ncolumns * sizeof(WireValue));

	for (int i = 0; i < binding->table->wire.ncolumns; i++)
		row[i] = (WireValue){WIRE_VALUE_UNSENT};
	return row;
}

void
latest_apply(RowBinding *binding, const RowChange *change)
{
	const WireValue *new_row =
		change->action == ROW_UPDATE ? wire_whole_new_row(change) : change->new_row;
	const WireValue *old_row = change->old_row;
	RowVersions *versions = begin_change(binding->applier);

	if (binding->tree->key.whole_row && change->action != ROW_INSERT)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"AUTOCDR cannot update or delete rows of table %s, which has no primary key that is checked at once",
				row_relation_name(binding->tree->root->target->relation)),
			errhint("Give it one that is not DEFERRABLE, or give it a MAP with NOAUTOCDR."));
	if (binding->tree->key.whole_row)
		insert_keyless(binding, versions, new_row);
	else if (change->action == ROW_UPDATE && old_row != NULL &&
			 changes_key(binding, old_row, new_row))
	{
		apply_step(binding, versions, (Step){old_row, NULL});
		if (!binding->misplaced)
			apply_step(binding, versions, (Step){NULL, new_row});
	}
	else
		apply_step(binding, versions,
				   (Step){change->action == ROW_UPDATE && old_row == NULL ? unlogged_row(binding)
																		  : old_row,
						  new_row});
}

void
latest_truncate(Applier *applier, Oid relid)
{
	Stamp stamp = applier->txn.circumstances.stamp;
	VersionKey key = {relid, VERSION_OF_TABLE};
	RowVersions *versions = row_versions_open(applier);

	(void) shared_raise_clock(stamp.time);
	if (stamp_is_later(row_versions_latest(versions, relid), stamp))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table %s has been written since the source truncated it",
					   relation_label(ddl_source_table(relid)->name)),
				errhint("Skip it, and then repair the table from the end whose rows are right."));
	if (stamp_is_later(stamp, row_versions_find(versions, key)))
		row_versions_advance(versions, key, stamp, KEY_LOCKED);
	row_versions_close(versions);
	if (has_cascade())
		pass_on(applier, stamp);
}
