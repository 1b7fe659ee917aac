/*
 * lanes.c
 *		APPLY_PARALLELISM: handing groups of transactions to lanes.
 *
 * A lane gets whole transactions that have only rows and fit one batch.  Any other is a barrier,
 * which the replicat applies itself once the lanes are idle.  A group is sized to take a few
 * milliseconds, so slow rows make small groups, which seldom share a key.  Where each group needs
 * the one before, lanes only add work, and the replicat rests them for a while.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "apply/lines/dependencies.h"
#include "apply/txn/position.h"
#include "shmem/control.h"
#include "shmem/live.h"
#include "store/catalog.h"
#include "worker/lane.h"
#include "worker/lanes.h"
#include "worker/pause.h"
#include "worker/registration.h"

#define GROUP_MICROSECONDS 4000.0
#define CHAINED_GROUPS 8
#define REST_MILLISECONDS 1000
#define LONGEST_REST_MILLISECONDS 300000

/* A crew that fails within this time has not been worth starting. */
#define TRIAL_MILLISECONDS 10000

#define IDLE_MILLISECONDS 10000
#define PARTING_MILLISECONDS 500

typedef struct Crew
{
	MemoryContext context;
	Applier *applier;
	uint64 rules_serial;
	dsm_segment *segment;
	LaneBoard *board;
	BackgroundWorkerHandle *workers[MOST_PARALLELISM];
	int count;
	Dependencies *dependencies;
	bool is_busy; /* since it was last drained */
	bool has_failed;
	TimestampTz started_at;
	TimestampTz used_at;
	int chained; /* groups in a row that needed the one before */
	int unfit;	 /* transactions in a row that turned out to be so */
	double microseconds_per_change;
	XLogRecPtr source_end;

	/* The group that is being gathered */
	uint64 group;
	uint64 needs;
	int64 changes;
	StringInfoData bytes;
} Crew;

static void
stop_workers(const Crew *crew)
{
	for (int i = 0; i < crew->count; i++)
		TerminateBackgroundWorker(crew->workers[i]);
	for (int i = 0; i < crew->count; i++)
		(void) WaitForBackgroundWorkerShutdown(crew->workers[i]);
}

/* The server cancels only its latest such callback, so this one stays for the life of the process.
 */
static void
stop_at_exit(int code, Datum argument)
{
	const Lanes *lanes = (const Lanes *) DatumGetPointer(argument);

	if (lanes->crew != NULL)
		stop_workers(lanes->crew);
}

/* A worker that ends by itself leaves no FATAL in the log. */
static void
let_workers_end(const Crew *crew)
{
	int left = PARTING_MILLISECONDS;

	for (int i = 0; i < crew->count; i++)
		while (GetBackgroundWorkerPid(crew->workers[i], &(pid_t){0}) != BGWH_STOPPED && left-- > 0)
			pg_usleep(1000);
}

static LaneBoard *
create_board(Crew *crew, int count)
{
	const Applier *applier = crew->applier;
	LaneBoard *board;

	crew->segment = dsm_create(offsetof(LaneBoard, lanes) + count * sizeof(Lane), 0);
	dsm_pin_mapping(crew->segment);
	board = dsm_segment_address(crew->segment);
	*board = (LaneBoard){.database = MyDatabaseId,
						 .source_encoding = applier->link.source->encoding,
						 .rules_hash = lane_rules_hash(applier->rules),
						 .leader = MyProcPid,
						 .leader_latch = MyLatch,
						 .origin = applier->origin};
	namestrcpy(&board->replicat, applier->name);
	namestrcpy(&board->source_database, applier->link.source->database);
	namestrcpy(&board->source_identity, applier->link.source->database_identity);
	namestrcpy(&board->synchronous_commit, GetConfigOption("synchronous_commit", false, false));
	ConditionVariableInit(&board->changed);
	SpinLockInit(&board->lock);
	for (int i = 0; i < count; i++)
		memset(&board->lanes[i], 0, offsetof(Lane, bytes));
	return board;
}

static void
tell_of_shortage(Lanes *lanes, const Crew *crew, int wanted)
{
	const char *text = psprintf("APPLY_PARALLELISM asks for %d workers, but only %d can be spared",
								wanted, crew->count);

	if (crew->count == wanted || lanes->told_count == crew->count + 1)
		return;
	lanes->told_count = crew->count + 1;
	ereport(WARNING, errmsg("ddlgate replicat \"%s\": %s", crew->applier->name, text),
			errhint("Raise max_worker_processes."));
	catalog_begin();
	journal_report(crew->applier->name, text);
	catalog_commit();
}

/* In a shortage one is left for others, if that still leaves two. */
static int
affordable(int wanted)
{
	int unused = max_worker_processes - worker_busy_count();

	return unused < wanted && unused > 2 ? unused - 1 : wanted;
}

static void
start_crew(Lanes *lanes, Applier *applier, TimestampTz now)
{
	MemoryContext context =
		AllocSetContextCreate(applier->context, "ddlgate lanes", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Crew *crew = palloc(sizeof(Crew));
	int wanted = applier->rules->options.parallelism;
	int most = affordable(wanted);

	*crew = (Crew){context,
				   applier,
				   applier->rules_serial,
				   .started_at = now,
				   .used_at = now,
				   .group = 1,
				   .microseconds_per_change = GROUP_MICROSECONDS};
	crew->board = create_board(crew, wanted);
	crew->dependencies = dependencies_create(applier);
	initStringInfo(&crew->bytes);
	lanes->crew = crew;
	if (!lanes->stops_at_exit)
		before_shmem_exit(stop_at_exit, PointerGetDatum(lanes));
	lanes->stops_at_exit = true;
	while (crew->count < most &&
		   (crew->workers[crew->count] = worker_launch_lane(
				applier->name, dsm_segment_handle(crew->segment), crew->count)) != NULL)
		crew->count++;
	crew->board->count = crew->count;
	MemoryContextSwitchTo(caller);
	tell_of_shortage(lanes, crew, wanted);
}

/* A failure costs a connection, and a deadlock a second too, so each in a row doubles the rest. */
static void
back_off(Lanes *lanes, const Crew *crew)
{
	TimestampTz now = GetCurrentTimestamp();

	if (TimestampDifferenceExceeds(crew->started_at, now, TRIAL_MILLISECONDS))
		lanes->rest = 0;
	lanes->rest = Min(Max(2 * lanes->rest, REST_MILLISECONDS), LONGEST_REST_MILLISECONDS);
	lanes->resting_until = TimestampTzPlusMilliseconds(now, lanes->rest);
	ereport(LOG, errmsg("ddlgate replicat \"%s\" applies with one worker for %d s",
						crew->applier->name, lanes->rest / 1000));
}

void
lanes_stop(Lanes *lanes)
{
	Crew *crew = lanes->crew;

	if (crew == NULL)
		return;
	SpinLockAcquire(&crew->board->lock);
	crew->board->is_ending = true;
	SpinLockRelease(&crew->board->lock);
	ConditionVariableBroadcast(&crew->board->changed);
	let_workers_end(crew);
	stop_workers(crew);
	lanes->crew = NULL;
	if (crew->is_busy)
	{
		lanes->serial_through = lanes->handed;
		position_lend(crew->applier, false);
	}
	if (crew->has_failed)
		back_off(lanes, crew);
	dsm_detach(crew->segment);
	MemoryContextDelete(crew->context);
}

void
lanes_stop_if_idle(Lanes *lanes, TimestampTz now)
{
	if (lanes->crew != NULL && !lanes->crew->is_busy &&
		TimestampDifferenceExceeds(lanes->crew->used_at, now, IDLE_MILLISECONDS))
		lanes_stop(lanes);
}

/* Returns the last group that is committed, whose position the replicat takes for its own. */
static uint64
look(Crew *crew)
{
	LaneBoard *board = crew->board;
	Position *position = &crew->applier->link.position;
	uint64 committed;
	TimestampTz commit_time;

	SpinLockAcquire(&board->lock);
	board->heard_at = position->saved.heard_at;
	*position = board->position;
	position->saved.heard_at = board->heard_at;
	committed = board->committed;
	commit_time = board->commit_time;
	crew->has_failed = board->is_ending;
	if (committed > 0)
		crew->microseconds_per_change = board->microseconds_per_change;
	SpinLockRelease(&board->lock);
	for (int i = 0; i < crew->count; i++)
		crew->has_failed |= GetBackgroundWorkerPid(crew->workers[i], &(pid_t){0}) == BGWH_STOPPED;
	if (crew->has_failed)
	{
		crew->applier->link.wants_replay = true;
		ereport(ERROR, errmsg("a worker has given its work back"));
	}
	live_set_progress(position->passed, crew->source_end, commit_time);
	return committed;
}

static void
await_group(Crew *crew, Receiver *receiver, uint64 group)
{
	while (look(crew) < group)
		worker_hold_still(receiver);
}

static void
hand_over(Crew *crew, Receiver *receiver)
{
	Lane *lane = &crew->board->lanes[crew->group % crew->count];

	if (crew->changes == 0)
		return;
	await_group(crew, receiver, lane->group);
	memcpy(lane->bytes, crew->bytes.data, crew->bytes.len);
	SpinLockAcquire(&crew->board->lock);
	lane->length = crew->bytes.len;
	lane->needs = crew->needs;
	lane->group = crew->group;
	SpinLockRelease(&crew->board->lock);
	ConditionVariableBroadcast(&crew->board->changed);
	crew->chained = crew->needs + 1 == crew->group ? crew->chained + 1 : 0;
	crew->group++;
	crew->needs = 0;
	crew->changes = 0;
	resetStringInfo(&crew->bytes);
}

void
lanes_drain(Lanes *lanes, Receiver *receiver)
{
	Crew *crew = lanes->crew;

	if (crew == NULL || !crew->is_busy)
		return;
	hand_over(crew, receiver);
	await_group(crew, receiver, crew->group - 1);
	position_lend(crew->applier, false);
	crew->is_busy = false;
}

void
lanes_forget_tables(Lanes *lanes)
{
	if (lanes->crew != NULL)
		dependencies_forget_tables(lanes->crew->dependencies);
}

static void
get_busy(Crew *crew, const WireTransaction *transaction)
{
	SpinLockAcquire(&crew->board->lock);
	crew->board->position = crew->applier->link.position;
	crew->board->commit_time = transaction->commit_time;
	SpinLockRelease(&crew->board->lock);
	position_lend(crew->applier, true);
	crew->is_busy = true;
}

/* Returns how many changes it has; 0 if it is unfit. */
static int64
add_transaction(Crew *crew, const WireBatch *batch)
{
	WireReader in = batch->messages;
	WireMessage message;
	int64 changes = 0;

	if (crew->bytes.len == 0)
		wire_put_strings(&crew->bytes, batch->transaction.path);
	while (in.next < in.end)
	{
		const WireTable *table;

		if (*in.next != WIRE_CHANGE && *in.next != WIRE_STAMP)
			return 0;
		(void) wire_get_message(&in, &message);
		if (message.kind == WIRE_STAMP)
			continue;
		if (!dependencies_note(crew->dependencies, &message.change, crew->group, &crew->needs))
			return 0;
		if ((table = dependencies_introduce(crew->dependencies, message.change.table,
											crew->group)) != NULL)
		{
			wire_put_byte(&crew->bytes, LANE_TABLE);
			wire_put_description(&crew->bytes, table);
		}
		changes++;
	}
	wire_put_byte(&crew->bytes, LANE_TRANSACTION);
	wire_put_batch(&crew->bytes, batch, WIRE_NEWEST_VERSION);
	return crew->bytes.len <= LANE_BYTES ? changes : 0;
}

static bool
is_fit(const Lanes *lanes, const Applier *applier, const WireBatch *batch, TimestampTz now)
{
	XLogRecPtr commit_lsn = batch->transaction.commit_lsn;

	return batch->last && batch->messages.next < batch->messages.end &&
		   *batch->messages.next != WIRE_TABLE && !batch->has_ddl &&
		   !batch->transaction.changes_catalog &&
		   batch->messages.end - batch->messages.next < LANE_BYTES / 4 &&
		   commit_lsn > lanes->serial_through && now >= lanes->resting_until &&
		   commit_lsn != applier->diversion.commit_lsn &&
		   !places_hold(applier->link.replicat->skips, (StreamPlace){commit_lsn, 0}) &&
		   applier->link.position.has_row;
}

static bool
has_other_path(const Crew *crew, List *path)
{
	StringInfo start = makeStringInfo();

	wire_put_strings(start, path);
	return crew->bytes.len < start->len || memcmp(crew->bytes.data, start->data, start->len) != 0;
}

/* A group that is taken back keeps its number, so its tables must be introduced again. */
static void
take_back(Crew *crew, int length)
{
	crew->bytes.len = length;
	dependencies_forget_tables(crew->dependencies);
}

bool
lanes_take(Lanes *lanes, Dispatcher *dispatcher, Receiver *receiver, const WireBatch *batch,
		   TimestampTz now)
{
	Applier *applier = dispatcher->applier;
	Crew *crew = lanes->crew;
	int64 changes;
	int length;

	if (crew != NULL && crew->rules_serial != applier->rules_serial)
	{
		lanes_drain(lanes, receiver);
		lanes_stop(lanes);
	}
	if (applier->rules->options.parallelism < 2 || !is_fit(lanes, applier, batch, now))
		return false;
	if (dispatcher->members > 0)
		dispatch_settle(dispatcher, batch->transaction.commit_lsn);
	if (lanes->crew == NULL)
		start_crew(lanes, applier, now);
	if ((crew = lanes->crew)->count == 0)
	{
		lanes_stop(lanes);
		lanes->resting_until = TimestampTzPlusMilliseconds(now, REST_MILLISECONDS);
		return false;
	}
	if (has_other_path(crew, batch->transaction.path))
		hand_over(crew, receiver);
	length = crew->bytes.len;
	if ((changes = add_transaction(crew, batch)) == 0)
	{
		take_back(crew, length);
		if (++crew->unfit % CHAINED_GROUPS == 0)
			lanes->resting_until = TimestampTzPlusMilliseconds(now, REST_MILLISECONDS);
		return false;
	}
	if (!crew->is_busy)
		get_busy(crew, &batch->transaction);
	crew->unfit = 0;
	crew->used_at = now;
	crew->changes += changes;
	crew->source_end = dispatcher->source_end =
		Max(dispatcher->source_end, batch->transaction.source_end);
	lanes->handed = batch->transaction.commit_lsn;
	if ((double) crew->changes * crew->microseconds_per_change >= GROUP_MICROSECONDS ||
		crew->changes >= applier->rules->options.group_operations ||
		crew->bytes.len >= LANE_BYTES / 4)
		hand_over(crew, receiver);
	if (crew->chained >= CHAINED_GROUPS)
	{
		crew->chained = 0;
		lanes->resting_until = TimestampTzPlusMilliseconds(now, REST_MILLISECONDS);
	}
	return true;
}
