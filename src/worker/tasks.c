/*
 * tasks.c
 *		What a replicat does at given points of its stream: reload_table, sequences, wait_for_sync.
 *
 * A round reads something from the source, takes the source's position, and finishes when the
 * stream has come exactly that far: only then do the target's names and rows agree with what was
 * read.  One round runs at a time.  Reloads come first, so that wait_for_sync waits for them too.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "apply/rows/rows.h"
#include "apply/txn/position.h"
#include "shmem/live.h"
#include "worker/tasks.h"

/* How soon to look again when a round could not be finished. */
#define RETRY_MILLISECONDS 200

int sequence_poll_interval;

void
tasks_init(Tasks *tasks, Applier *applier, const Source *source)
{
	*tasks = (Tasks){
		.applier = applier,
		.source = source_connect_again(source),
		.context =
			AllocSetContextCreate(CurrentMemoryContext, "ddlgate tasks", ALLOCSET_DEFAULT_SIZES),
	};
}

bool
tasks_are_due(const Tasks *tasks, XLogRecPtr reached, TimestampTz now)
{
	if (!XLogRecPtrIsInvalid(tasks->position))
		return reached >= tasks->position;
	return now >= tasks->next_round || live_sync_ticket() != tasks->ticket;
}

long
tasks_patience(const Tasks *tasks, TimestampTz now)
{
	if (!XLogRecPtrIsInvalid(tasks->position))
		return RETRY_MILLISECONDS;

	/* A wait for the source may have taken the latch that announced a ticket. */
	if (tasks_are_due(tasks, InvalidXLogRecPtr, now))
		return 0;
	return TimestampDifferenceMilliseconds(now, tasks->next_round);
}

static void
start_round(Tasks *tasks)
{
	bool awaited;

	tasks->ticket = live_sync_ticket();
	tasks->position = reload_begin(tasks->applier);
	tasks->reloading = !XLogRecPtrIsInvalid(tasks->position);
	if (tasks->reloading)
		return;
	MemoryContextSwitchTo(tasks->context);
	tasks->sequences = sequences_read(tasks->applier, tasks->source);
	tasks->sequences_complete = !sequences_were_locked();
	tasks->met_statement = false;
	awaited = tasks->ticket != tasks->served;
	tasks->next_round = TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(),
		awaited && !tasks->sequences_complete ? RETRY_MILLISECONDS : sequence_poll_interval);
	MemoryContextSwitchTo(tasks->context);
	if (awaited || tasks->sequences != NIL)
		tasks->position = source_sync_point(tasks->source);
}

static void
finish_round(Tasks *tasks)
{
	tasks->position = InvalidXLogRecPtr;
	if (tasks->reloading)
	{
		reload_finish(tasks->applier);
		tasks->reloading = false;
		tasks->next_round = 0;
		return;
	}
	if (tasks->sequences != NIL)
		sequences_advance(tasks->applier, tasks->sequences);

	/* A statement may have renamed one after it was read.  Repeating more could go on for ever. */
	tasks->repeated = !tasks->repeated && tasks->met_statement && tasks->sequences != NIL &&
					  tasks->ticket != tasks->served;
	if (tasks->repeated)
		tasks->next_round = 0;
	else if (tasks->sequences_complete)
		tasks->served = tasks->ticket;
}

void
tasks_run(Tasks *tasks)
{
	MemoryContext caller = CurrentMemoryContext;

	applier_refresh_rules(tasks->applier);
	applier_set_path(tasks->applier, NIL);
	do
	{
		MemoryContextSwitchTo(tasks->context);
		if (XLogRecPtrIsInvalid(tasks->position))
		{
			MemoryContextReset(tasks->context);
			tasks->waiting_records = NIL;
			start_round(tasks);
		}
		if (!XLogRecPtrIsInvalid(tasks->position) && position_applied() >= tasks->position)
			finish_round(tasks);
	} while (XLogRecPtrIsInvalid(tasks->position) && tasks->next_round == 0);
	MemoryContextSwitchTo(caller);
}

static bool
awaits_reload(Applier *applier, Oid table)
{
	const SourceTable *source = rows_source_table(applier, table);

	return source && reload_is_pending(source);
}

static bool
narrow_truncate(Applier *applier, WireMessage *message)
{
	WireTruncate *narrowed = palloc0(sizeof(WireTruncate));
	ListCell *cell;

	narrowed->restart_identity = message->truncate->restart_identity;
	foreach (cell, message->truncate->tables)
		if (!awaits_reload(applier, lfirst_oid(cell)))
			narrowed->tables = lappend_oid(narrowed->tables, lfirst_oid(cell));
	message->truncate = narrowed;
	return narrowed->tables != NIL;
}

static bool
withholds_record(Tasks *tasks, const DdlRecord *record)
{
	MemoryContext caller;

	rows_release(tasks->applier);
	tasks->last_record_withheld = reload_covers_record(tasks->applier, record);
	caller = MemoryContextSwitchTo(tasks->context);
	if (record->awaits_facts)
		tasks->waiting_records = lappend_int(tasks->waiting_records, tasks->last_record_withheld);
	MemoryContextSwitchTo(caller);

	/* skip_ddl knows statements by their number, withheld or not. */
	if (tasks->last_record_withheld)
		tasks->applier->txn.place.statement++;
	return tasks->last_record_withheld;
}

static bool
withholds_facts(Tasks *tasks, const DdlFacts *facts)
{
	bool withheld;

	if (!facts->awaited || tasks->waiting_records == NIL)
		return tasks->last_record_withheld;
	withheld = llast_int(tasks->waiting_records);
	tasks->waiting_records = list_delete_last(tasks->waiting_records);
	return withheld;
}

bool
tasks_let_pass(Tasks *tasks, WireMessage *message)
{
	tasks->met_statement |= message->kind == WIRE_RECORD;
	if (!tasks->reloading)
		return true;
	switch (message->kind)
	{
		case WIRE_CHANGE:
			return !awaits_reload(tasks->applier, message->change.table);
		case WIRE_TRUNCATE:
			return narrow_truncate(tasks->applier, message);
		case WIRE_RECORD:
			return !withholds_record(tasks, message->record);
		case WIRE_FACTS:
			return !withholds_facts(tasks, message->facts);
		case WIRE_TABLE:
		case WIRE_TABLE_GONE:
			break;
	}
	return true;
}
