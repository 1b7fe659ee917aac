/*
 * lane.c
 *		A worker that applies groups of transactions for a replicat, beside others.
 *
 * It applies a group at once, but commits it only after all before.  It judges no error: any ends
 * it, and the replicat's own worker then applies what is left.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "apply/lines/rows.h"
#include "apply/txn/position.h"
#include "store/catalog.h"
#include "util/compat.h"
#include "wire/stream.h"
#include "worker/footprint.h"
#include "worker/lane.h"
#include "worker/pause.h"

typedef struct Driver
{
	LaneBoard *board;
	Lane *lane;
	Applier *applier;
	bool shares_origin; /* before 16, it takes the origin for each commit */
	SourceCommit last;
	int64 changes;
	Footprint footprint;
} Driver;

uint32
lane_rules_hash(const RuleSet *rules)
{
	uint32 hash = 0;

	foreach_ptr (const char, definition, rules->definitions)
		hash = hash_combine(
			hash, hash_bytes((const unsigned char *) definition, (int) strlen(definition)));
	return hash;
}

/* Every wait comes through here, so this is where a lane ends with the others. */
static uint64
read_number(LaneBoard *board, const uint64 *number)
{
	uint64 value;
	bool is_ending;

	SpinLockAcquire(&board->lock);
	value = *number;
	is_ending = board->is_ending;
	SpinLockRelease(&board->lock);
	if (is_ending)
		proc_exit(0);
	return value;
}

static void
await_number(LaneBoard *board, const uint64 *number, uint64 least)
{
	while (read_number(board, number) < least)
		ConditionVariableSleep(&board->changed, PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
}

static void
announce_exit(int code, Datum argument)
{
	LaneBoard *board = (LaneBoard *) DatumGetPointer(argument);

	position_withdraw();
	ConditionVariableCancelSleep();
	SpinLockAcquire(&board->lock);
	board->is_ending = true;
	SpinLockRelease(&board->lock);
	ConditionVariableBroadcast(&board->changed);
	SetLatch(board->leader_latch);
}

static void
begin_group(Driver *driver, List *path, uint64 group)
{
	Applier *applier = driver->applier;
	MemoryContext caller = CurrentMemoryContext;
	TransactionId xid;

	if (!applier_has_path(applier, path))
		applier_set_path(applier, path);
	applier_begin(applier);
	MemoryContextSwitchTo(caller);
	applier->txn.left_out = true;
	xid = GetTopTransactionId();
	SpinLockAcquire(&driver->board->lock);
	driver->lane->begun = group;
	driver->lane->xid = xid;
	SpinLockRelease(&driver->board->lock);
	ConditionVariableBroadcast(&driver->board->changed);
	pgstat_report_activity(STATE_RUNNING, NULL);
}

static void
apply_transaction(Driver *driver, WireBatch *batch)
{
	const WireTransaction *transaction = &batch->transaction;
	Applier *applier = driver->applier;
	WireMessage message;

	driver->last = (SourceCommit){transaction->commit_lsn, transaction->end_lsn,
								  transaction->commit_time, transaction->xid};
	applier_turn_to(applier, transaction);
	while (wire_get_message(&batch->messages, &message))
	{
		CHECK_FOR_INTERRUPTS();
		if (message.kind == WIRE_STAMP)
			applier->txn.circumstances.stamp = message.stamp;
		else
			rows_apply(applier, &message.change);
		driver->changes++;
	}
	rows_end_transaction(applier);
}

static void
apply_group(Driver *driver, uint64 group)
{
	WireReader in = {driver->lane->bytes, driver->lane->bytes + driver->lane->length,
					 GetDatabaseEncoding()};

	begin_group(driver, wire_get_strings(&in), group);
	while (in.next < in.end)
	{
		WireBatch batch;

		if (wire_get_byte(&in) == LANE_TABLE)
		{
			const WireTable *table = wire_get_description(&in);

			rows_describe_table(driver->applier, table);
			footprint_note_write(&driver->footprint,
								 rows_target_table(driver->applier, table->source));
			continue;
		}
		in.encoding = driver->board->source_encoding;
		wire_get_leading_batch(&in, &batch);
		in.encoding = GetDatabaseEncoding();
		apply_transaction(driver, &batch);
	}
	rows_release(driver->applier);

	/* Only the replicat's own worker tells of those. */
	if (driver->applier->txn.unkept > 0)
		elog(ERROR, "a change could not be kept");
}

/*
 * The wait is always for the transaction of the oldest group, which needs no other to begin.  So if
 * that group is stuck behind this one's rows, the server sees a deadlock.
 */
static void
await_turn(LaneBoard *board, uint64 group)
{
	for (uint64 oldest; (oldest = read_number(board, &board->committed) + 1) < group;)
	{
		const Lane *lane = &board->lanes[oldest % board->count];
		TransactionId xid = InvalidTransactionId;

		await_number(board, &lane->begun, oldest);
		SpinLockAcquire(&board->lock);
		if (lane->begun == oldest)
			xid = lane->xid;
		SpinLockRelease(&board->lock);
		if (TransactionIdIsValid(xid))
			XactLockTableWait(xid, NULL, NULL, XLTW_None);
		await_number(board, &board->committed, oldest);
	}
}

/* seen is the last group that had committed when this one began. */
static void
check_footprint(const Driver *driver, uint64 group, uint64 seen)
{
	uint64 *written_by = driver->board->written_by;

	foreach_oid (relid, driver->footprint.read)
		if (written_by[relid % LANE_TABLE_SLOTS] > seen)
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("a query read table \"%s\" before earlier changes to it had committed",
						   get_rel_name(relid)));
	foreach_oid (relid, driver->footprint.written)
		written_by[relid % LANE_TABLE_SLOTS] = group;
}

static void
commit_group(Driver *driver, uint64 group, int64 microseconds)
{
	LaneBoard *board = driver->board;
	Applier *applier = driver->applier;

	SpinLockAcquire(&board->lock);
	applier->link.position = board->position;
	applier->link.position.saved.heard_at = board->heard_at;
	SpinLockRelease(&board->lock);
	if (!driver->shares_origin)
		compat_origin_session_setup(board->origin);
	position_commit(applier, &driver->last);
	if (!driver->shares_origin)
		replorigin_session_reset();

	SpinLockAcquire(&board->lock);
	board->position = applier->link.position;
	board->commit_time = driver->last.time;
	board->committed = group;
	board->microseconds_per_change = (double) microseconds / (double) Max(driver->changes, 1);
	SpinLockRelease(&board->lock);
	ConditionVariableBroadcast(&board->changed);
	SetLatch(board->leader_latch);
}

static void
serve(Driver *driver)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate group", ALLOCSET_DEFAULT_SIZES);
	LaneBoard *board = driver->board;
	uint64 group = 0;

	footprint_watch(&driver->footprint);
	for (;;)
	{
		TimestampTz began;
		int64 microseconds;
		uint64 seen;

		MemoryContextReset(context);
		driver->footprint = (Footprint){context};
		MemoryContextSwitchTo(context);
		pgstat_report_activity(STATE_IDLE, NULL);
		while (read_number(board, &driver->lane->group) == group)
		{
			if (ConditionVariableTimedSleep(&board->changed, 1000, PG_WAIT_EXTENSION))
				pgstat_report_stat(true);
			worker_heed_signals();
		}
		group = read_number(board, &driver->lane->group);
		await_number(board, &board->committed, driver->lane->needs);
		began = GetCurrentTimestamp();
		seen = read_number(board, &board->committed);
		driver->changes = 0;
		apply_group(driver, group);
		microseconds = GetCurrentTimestamp() - began;
		await_turn(board, group);
		check_footprint(driver, group, seen);
		commit_group(driver, group, microseconds);
		pgstat_report_stat(false);
	}
}

static void
prepare(Driver *driver)
{
	LaneBoard *board = driver->board;
	Source *source = palloc(sizeof(Source));
	Replicat *replicat;

	catalog_begin();
	if ((replicat = replicat_read(NameStr(board->replicat))) == NULL)
		elog(ERROR, "the replicat has been dropped");
	*source = (Source){.database = NameStr(board->source_database),
					   .database_identity = NameStr(board->source_identity),
					   .encoding = board->source_encoding};
	driver->applier = applier_create(replicat);
	driver->applier->link = (ApplyLink){CurrentMemoryContext, replicat, source};
	driver->applier->origin = board->origin;
	driver->shares_origin = compat_origin_session_share(board->origin, board->leader);
	catalog_commit();
	if (lane_rules_hash(driver->applier->rules) != board->rules_hash)
		elog(ERROR, "the rules have changed");
	position_engage(driver->applier);
}

/* Any error but a deadlock or the like may quote a row, and is told in full if it comes again. */
void
lane_run(dsm_segment *segment, int number)
{
	LaneBoard *board = dsm_segment_address(segment);
	Driver *driver = MemoryContextAlloc(TopMemoryContext, sizeof(Driver));

	*driver = (Driver){board, &board->lanes[number]};
	before_shmem_exit(announce_exit, PointerGetDatum(board));
	SetConfigOption("synchronous_commit", NameStr(board->synchronous_commit), PGC_USERSET,
					PGC_S_OVERRIDE);
	MemoryContextSwitchTo(TopMemoryContext);
	PG_TRY();
	{
		prepare(driver);
		serve(driver);
	}
	PG_CATCH();
	{
		const ErrorData *error;

		HOLD_INTERRUPTS();
		MemoryContextSwitchTo(TopMemoryContext);
		error = CopyErrorData();
		FlushErrorState();
		position_withdraw();
		AbortOutOfAnyTransaction();
		ereport(LOG,
				errmsg("a worker of ddlgate replicat \"%s\" gives its work back after error %s",
					   NameStr(board->replicat), unpack_sql_state(error->sqlerrcode)),
				ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK
					? errdetail_internal("%s", error->message)
					: 0);
	}
	PG_END_TRY();
}
