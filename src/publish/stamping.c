/*
 * stamping.c
 *		Stamping this database's own changes to tables under AUTOCDR.
 *
 * Internal triggers note each key that a transaction changes.  As it commits, it gives them all one
 * stamp: the time, but later than any stamp that those keys have had here or that a replicat is
 * about to apply.  So a write beats the row that it saw, whatever the clocks say.  The stamp goes
 * into ddlgate.row_version for this end, and into WAL for the others.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "lib/qunique.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "protect/protection.h"
#include "publish/captured.h"
#include "publish/stamping.h"
#include "publish/wal_message.h"
#include "shmem/shared.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "store/versions.h"
#include "util/catalog_rows.h"

#define TRIGGER_PREFIX "ddlgate_autocdr"
#define TRIGGER_COUNT 2

typedef struct ChangedKey
{
	int64 key;
	Oid relid;
	SubTransactionId subtransaction;
} ChangedKey;

/* In the top transaction's memory. */
static struct
{
	ChangedKey *keys;
	Size count;
	Size room;
} changed;

static bool is_exempt;
static bool is_stamping;

void
stamping_exempt(bool exempt)
{
	is_exempt = exempt;
}

static void
note(VersionKey key)
{
	if (changed.count == changed.room)
	{
		Size room = Max(16, 2 * changed.room);

		changed.keys = changed.keys
						   ? repalloc_huge(changed.keys, room * sizeof(ChangedKey))
						   : MemoryContextAlloc(TopTransactionContext, room * sizeof(ChangedKey));
		changed.room = room;
	}
	changed.keys[changed.count++] = (ChangedKey){key.key, key.relid, GetCurrentSubTransactionId()};
}

PG_FUNCTION_INFO_V1(ddlgate_stamp_change);
Datum
ddlgate_stamp_change(PG_FUNCTION_ARGS)
{
	const TriggerData *event = (const TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !stamping_owns(event->tg_trigger))
		elog(ERROR, "ddlgate.stamp_change() was not called as ddlgate's trigger");
	if (is_exempt || !shared_is_preloaded())
		PG_RETURN_POINTER(NULL);
	if (TRIGGER_FIRED_BY_TRUNCATE(event->tg_event))
		note((VersionKey){RelationGetRelid(event->tg_relation), VERSION_OF_TABLE});
	else
	{
		Bitmapset *columns = versions_key_columns(event->tg_relation);
		VersionKey key = versions_key(event->tg_relation, columns, event->tg_trigslot);
		VersionKey next = TRIGGER_FIRED_BY_UPDATE(event->tg_event)
							  ? versions_key(event->tg_relation, columns, event->tg_newslot)
							  : key;

		note(key);
		if (next.key != key.key)
			note(next);
	}
	PG_RETURN_POINTER(NULL);
}

static int
compare_keys(const void *left, const void *right)
{
	const ChangedKey *a = left;
	const ChangedKey *b = right;

	return a->relid != b->relid ? (a->relid > b->relid) - (a->relid < b->relid)
								: (a->key > b->key) - (a->key < b->key);
}

/* Returns the latest time among them, and those of their tables' truncates. */
static TimestampTz
drop_earlier_versions(Versions *versions)
{
	TimestampTz latest = 0;

	for (const ChangedKey *key = changed.keys; key < changed.keys + changed.count; key++)
	{
		Stamp table = {0};
		Stamp row;

		if (key->key == VERSION_OF_TABLE)
			table = versions_latest(versions, key->relid);
		else if (key == changed.keys || key->relid != key[-1].relid)
			table = versions_find(versions, (VersionKey){key->relid, VERSION_OF_TABLE});
		row = versions_find(versions, (VersionKey){key->relid, key->key});
		versions_drop_found(versions);
		latest = Max(latest, Max(table.time, row.time));
	}
	return latest;
}

static void
stamp_transaction(void)
{
	Versions *versions = versions_open();
	uint64 identity[] = {GetSystemIdentifier(), MyDatabaseId};
	Stamp stamp = {
		.node = (int64) hash_bytes_extended((const unsigned char *) identity, sizeof(identity), 0)};
	StringInfo payload = makeStringInfo();
	TimestampTz now = GetCurrentTimestamp();

	(void) shared_count_stampings(true, 1);
	is_stamping = true;
	qsort(changed.keys, changed.count, sizeof(ChangedKey), compare_keys);
	changed.count = qunique(changed.keys, changed.count, sizeof(ChangedKey), compare_keys);
	stamp.time = shared_raise_clock(drop_earlier_versions(versions)) + 1;
	stamp.time = Max(stamp.time, now);
	for (const ChangedKey *key = changed.keys; key < changed.keys + changed.count; key++)
	{
		CHECK_FOR_INTERRUPTS();
		versions_add(versions, (VersionKey){key->relid, key->key}, stamp);
	}
	versions_close(versions);
	wire_put_stamp(payload, stamp);
	wal_message_write(WAL_MESSAGE_OWN_STAMP, NULL, payload);
}

static void
end_transaction(XactEvent event, void *argument)
{
	if ((event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) && changed.count > 0 &&
		catalog_is_current())
		stamp_transaction();
	else if (is_stamping)
	{
		/* Nothing tells when a prepared transaction ends, so it never counts as ended. */
		(void) shared_count_stampings(false, event != XACT_EVENT_PREPARE);
		is_stamping = false;
	}
	memset(&changed, 0, sizeof(changed));
}

static void
end_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *argument)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && changed.count > 0 &&
		   changed.keys[changed.count - 1].subtransaction >= id)
		changed.count--;
}

void
stamping_init(void)
{
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(end_subtransaction, NULL);
}

static bool
has_our_name(const char *name)
{
	return strncmp(name, TRIGGER_PREFIX, strlen(TRIGGER_PREFIX)) == 0;
}

bool
stamping_owns(const Trigger *trigger)
{
	return trigger->tgisinternal && has_our_name(trigger->tgname);
}

static bool
is_wanted(Oid relid)
{
	foreach_ptr (const RuleSet, extract, rule_store_extracts())
	{
		const TableRules *rules = extract->options.has_autocdr && catalog_is_current() &&
										  get_rel_relkind(relid) == RELKIND_RELATION &&
										  table_can_be_captured(relid)
									  ? protection_of(extract, relid)
									  : NULL;

		if (rules != NULL && rules->autocdr)
			return true;
	}
	return false;
}

/* Of Form_pg_trigger. */
static List *
our_triggers(Oid relid)
{
	HeapTuple table = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	bool has_any = table != NULL && ((Form_pg_class) GETSTRUCT(table))->relhastriggers;
	List *ours = NIL;

	if (table != NULL)
		ReleaseSysCache(table);
	foreach_ptr (HeapTupleData, row,
				 has_any ? catalog_rows(TriggerRelationId, TriggerRelidNameIndexId,
										Anum_pg_trigger_tgrelid, relid)
						 : NIL)
	{
		Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(row);

		if (trigger->tgisinternal && has_our_name(NameStr(trigger->tgname)))
			ours = lappend(ours, trigger);
	}
	return ours;
}

bool
stamping_is_amiss(Oid relid)
{
	List *ours = our_triggers(relid);

	foreach_ptr (const FormData_pg_trigger, trigger, ours)
		if (trigger->tgenabled != TRIGGER_FIRES_ALWAYS)
			return true;
	return list_length(ours) != (is_wanted(relid) ? TRIGGER_COUNT : 0);
}

/* It goes quietly with the extension. */
static void
create_trigger(Oid relid, int16 events)
{
	CreateTrigStmt statement = {T_CreateTrigStmt, .trigname = TRIGGER_PREFIX,
								.row = events != TRIGGER_TYPE_TRUNCATE,
								.timing = TRIGGER_TYPE_AFTER, .events = events};
	Oid function = GetSysCacheOid3(
		PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("stamp_change"),
		PointerGetDatum(buildoidvector(NULL, 0)), ObjectIdGetDatum(catalog_schema()));
	ObjectAddress trigger =
		CreateTriggerFiringOn(&statement, NULL, relid, InvalidOid, InvalidOid, InvalidOid, function,
							  InvalidOid, NULL, true, false, TRIGGER_FIRES_ALWAYS);

	recordDependencyOn(&trigger, &(ObjectAddress){ProcedureRelationId, function}, DEPENDENCY_AUTO);
	CommandCounterIncrement();
}

/* ALTER TABLE ... DISABLE TRIGGER ALL is undone for these two. */
void
stamping_review(Oid relid)
{
	if (!stamping_is_amiss(relid))
		return;
	foreach_ptr (const FormData_pg_trigger, trigger, our_triggers(relid))
		performDeletion(&(ObjectAddress){TriggerRelationId, trigger->oid}, DROP_RESTRICT,
						PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
	if (!is_wanted(relid))
		return;
	catalog_refresh_relation(relid);
	create_trigger(relid, TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE);
	create_trigger(relid, TRIGGER_TYPE_TRUNCATE);
}
