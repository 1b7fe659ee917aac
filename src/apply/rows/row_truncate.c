/*
 * row_truncate.c
 *		Emptying the targets of the tables that a TRUNCATE emptied.
 *
 * The source lists every table that it emptied, so nothing cascades here.  A table that only the
 * target has, and that refers to one of them, stops the replicat unless it is empty already.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/sequence.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_role.h"
#include "apply/heap/row_target.h"
#include "apply/rows/conflict_latest.h"
#include "apply/rows/rerouted.h"
#include "apply/rows/row_error.h"
#include "apply/rows/row_rights.h"
#include "apply/rows/row_truncate.h"
#include "shmem/table_stats.h"
#include "util/compat.h"

typedef struct Truncation
{
	List *relations; /* of Relation */
	List *relids;
	List *logged; /* the OIDs of those that logical decoding is told of */
} Truncation;

int64
row_count_up_to(Relation relation, int64 limit)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan(relation, snapshot, 0, NULL);
	TupleTableSlot *slot = table_slot_create(relation, NULL);
	int64 count = 0;

	while (count < limit && table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		CHECK_FOR_INTERRUPTS();
		count++;
	}
	ExecDropSingleTupleTableSlot(slot);
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	return count;
}

static Relation
add_table(Truncation *truncation, Oid relid)
{
	Relation relation = row_open_relation(relid);

	truncation->relations = lappend(truncation->relations, relation);
	truncation->relids = lappend_oid(truncation->relids, relid);
	if (RelationIsLogicallyLogged(relation))
		truncation->logged = lappend_oid(truncation->logged, relid);
	return relation;
}

/* With its partitions, but not its heirs by INHERITS, which the source lists for themselves. */
static void
add_target(const Applier *applier, Truncation *truncation, Oid relid)
{
	Relation relation;

	if (list_member_oid(truncation->relids, relid))
		return;
	relation = add_table(truncation, relid);
	row_require_right(applier, relation, NIL, ACL_TRUNCATE);
	if (relation->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		return;
	foreach_oid (member, find_all_inheritors(relid, AccessExclusiveLock, NULL))
	{
		if (!list_member_oid(truncation->relids, member))
			add_table(truncation, member);
	}
}

/* Its rows are among those of other partitions, so they can only go all together. */
static void
require_whole(Applier *applier, const Truncation *truncation, const RowTable *partition, Oid relid)
{
	Relation relation;

	if (list_member_oid(truncation->relids, relid))
		return;
	row_label(applier, partition, "TRUNCATE", NULL);
	relation = row_open_relation(relid);
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("partition %s cannot be truncated alone, because its rows are in table "
						   "%s with those of other partitions",
						   partition->name, row_relation_name(relation)),
					errhint("Delete its rows by hand, and add IGNORETRUNCATES.")));
}

static void
add_targets(Applier *applier, Truncation *truncation, List *tables)
{
	List *merged = NIL;
	List *merged_into = NIL;
	ListCell *cell;
	ListCell *other;

	foreach_ptr (RowTable, table, tables)
	{
		const TableRules *used;
		Oid relid;

		row_label(applier, table, "TRUNCATE", NULL);
		relid = row_table_require_target(applier, table, AccessExclusiveLock, &used);
		if (OidIsValid(relid) && used == linitial(table->rules))
			add_target(applier, truncation, relid);
		else if (OidIsValid(relid))
		{
			merged = lappend(merged, table);
			merged_into = lappend_oid(merged_into, relid);
		}
	}
	forboth (cell, merged, other, merged_into)
		require_whole(applier, truncation, lfirst(cell), lfirst_oid(other));
}

/* The server will not truncate a table without those that refer to it, even if they are empty. */
static void
add_referrers(const Applier *applier, Truncation *truncation)
{
	List *referrers;

	while ((referrers = heap_truncate_find_FKs(truncation->relids)) != NIL)
	{
		Relation referrer = table_open(linitial_oid(referrers), AccessExclusiveLock);

		if (referrer->rd_rel->relkind == RELKIND_RELATION && row_count_up_to(referrer, 1) > 0)
			ereport(ERROR,
					(errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
					 errmsg("table %s has rows and refers to a table that the source truncated",
							row_relation_name(referrer)),
					 errhint("Empty it, or drop its foreign key.")));
		add_target(applier, truncation, RelationGetRelid(referrer));
		table_close(referrer, NoLock);
	}
}

static bool
has_truncate_trigger(Relation relation)
{
	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &relation->trigdesc->triggers[i];

		if (TRIGGER_FOR_TRUNCATE(trigger->tgtype) && row_trigger_fires(trigger))
			return true;
	}
	return false;
}

/* The tables are emptied as one role, so it must be that of every table whose triggers fire. */
static Oid
choose_role(const Applier *applier, const Truncation *truncation)
{
	Relation chosen = NULL;

	foreach_ptr (RelationData, relation, truncation->relations)
	{
		if (!has_truncate_trigger(relation))
			continue;
		if (chosen != NULL && row_role_for(applier, chosen) != row_role_for(applier, relation))
			ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
							errmsg("tables %s and %s are truncated together, and have TRUNCATE "
								   "triggers that must run as different owners",
								   row_relation_name(chosen), row_relation_name(relation)),
							errhint("Give them one owner, or disable one's triggers.")));
		chosen = relation;
	}
	return row_role_for(applier, chosen != NULL ? chosen : linitial(truncation->relations));
}

static bool
role_is_everyones(const Applier *applier, const Truncation *truncation, Oid role)
{
	foreach_ptr (RelationData, relation, truncation->relations)
	{
		if (row_role_for(applier, relation) != role)
			return false;
	}
	return true;
}

static void
restart_sequences(const Truncation *truncation)
{
	foreach_oid (table, truncation->relids)
	{
		foreach_oid (sequence, getOwnedSequences(table))
		{
			LockRelationOid(sequence, AccessExclusiveLock);
			ResetSequence(sequence);
		}
	}
}

static void
empty_tables(Applier *applier, const Truncation *truncation, bool restart_identity)
{
	Oid role = choose_role(applier, truncation);

	/* The server would not let one owner restart another's sequences. */
	bool restarts_all = restart_identity && role_is_everyones(applier, truncation, role);

	row_role_enter(applier, role);
	compat_truncate_guts(truncation->relations, truncation->relids, truncation->logged,
						 restarts_all);
	row_role_leave(applier);
	if (restart_identity && !restarts_all)
		restart_sequences(truncation);
}

static void
check_for_writes(Applier *applier, const RowTable *table)
{
	const TableRules *used;
	Oid relid = row_table_line(table)->autocdr && !applier->link.loading
					? row_table_locate(table->rules, NoLock, &used)
					: InvalidOid;

	foreach_oid (member, OidIsValid(relid) ? find_all_inheritors(relid, NoLock, NULL) : NIL)
		if (member == relid || get_rel_relispartition(member))
			latest_truncate(applier, member);
}

void
row_truncate(Applier *applier, List *tables, bool restart_identity)
{
	Truncation truncation = {0};

	Assert(applier->txn.open.context == NULL);
	PushActiveSnapshot(GetTransactionSnapshot());
	add_targets(applier, &truncation, tables);
	row_label(applier, linitial(tables), "TRUNCATE", NULL);
	foreach_ptr (const RowTable, table, tables)
		check_for_writes(applier, table);
	add_referrers(applier, &truncation);
	rerouted_check_truncate(truncation.relids);
	if (truncation.relations != NIL)
		empty_tables(applier, &truncation, restart_identity);
	foreach_ptr (RelationData, relation, truncation.relations)
	{
		table_stats_add(applier->name, RelationGetRelid(relation),
						(int64[COUNTER_COUNT]){[COUNTER_TRUNCATES] = 1});
		table_close(relation, NoLock);
	}
	PopActiveSnapshot();
	CommandCounterIncrement();
}
