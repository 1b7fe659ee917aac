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
errands_init(Errands *errands, Applier *applier, const Source *source)
{
	*errands = (Errands){
		.applier = applier,
		.source = source_connect_again(source),
		.context =
			AllocSetContextCreate(CurrentMemoryContext, "ddlgate errands", ALLOCSET_DEFAULT_SIZES),
	};
}

bool
errands_are_due(const Errands *errands, XLogRecPtr reached, TimestampTz now)
{
	if (!XLogRecPtrIsInvalid(errands->position))
		return reached >= errands->position;
	return now >= errands->next_round || live_sync_ticket() != errands->ticket;
}

long
errands_patience(const Errands *errands, TimestampTz now)
{
	if (!XLogRecPtrIsInvalid(errands->position))
		return RETRY_MILLISECONDS;

	/* A wait for the source may have taken the latch that announced a ticket. */
	if (errands_are_due(errands, InvalidXLogRecPtr, now))
		return 0;
	return TimestampDifferenceMilliseconds(now, errands->next_round);
}

static void
start_round(Errands *errands)
{
	bool awaited;

	errands->ticket = live_sync_ticket();
	errands->position = reload_begin(errands->applier);
	errands->reloading = !XLogRecPtrIsInvalid(errands->position);
	if (errands->reloading)
		return;
	MemoryContextSwitchTo(errands->context);
	errands->sequences = sequences_read(errands->applier, errands->source);
	errands->sequences_complete = !sequences_were_locked();
	errands->met_statement = false;
	awaited = errands->ticket != errands->served;
	errands->next_round = TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(),
		awaited && !errands->sequences_complete ? RETRY_MILLISECONDS : sequence_poll_interval);
	MemoryContextSwitchTo(errands->context);
	if (awaited || errands->sequences != NIL)
		errands->position = source_sync_point(errands->source);
}

static void
finish_round(Errands *errands)
{
	errands->position = InvalidXLogRecPtr;
	if (errands->reloading)
	{
		reload_finish(errands->applier);
		errands->reloading = false;
		errands->next_round = 0;
		return;
	}
	if (errands->sequences != NIL)
		sequences_advance(errands->applier, errands->sequences);

	/* A statement may have renamed one after it was read.  Repeating more could go on for ever. */
	errands->repeated = !errands->repeated && errands->met_statement && errands->sequences != NIL &&
						errands->ticket != errands->served;
	if (errands->repeated)
		errands->next_round = 0;
	else if (errands->sequences_complete)
		errands->served = errands->ticket;
}

void
errands_run(Errands *errands)
{
	MemoryContext caller = CurrentMemoryContext;

	applier_refresh_rules(errands->applier);
	applier_set_path(errands->applier, NIL);
	do
	{
		MemoryContextSwitchTo(errands->context);
		if (XLogRecPtrIsInvalid(errands->position))
		{
			MemoryContextReset(errands->context);
			errands->waiting_records = NIL;
			start_round(errands);
		}
		if (!XLogRecPtrIsInvalid(errands->position) && origin_position() >= errands->position)
			finish_round(errands);
	} while (XLogRecPtrIsInvalid(errands->position) && errands->next_round == 0);
	MemoryContextSwitchTo(caller);
}

static bool
awaits_reload(Oid table)
{
	const SourceTable *source = rows_source_table(table);

	return source && reload_is_pending(source);
}

static bool
narrow_truncate(WireMessage *message)
{
	WireTruncate *narrowed = palloc0(sizeof(WireTruncate));
	ListCell *cell;

	narrowed->restart_identity = message->truncate->restart_identity;
	foreach (cell, message->truncate->tables)
		if (!awaits_reload(lfirst_oid(cell)))
			narrowed->tables = lappend_oid(narrowed->tables, lfirst_oid(cell));
	message->truncate = narrowed;
	return narrowed->tables != NIL;
}

static bool
withholds_record(Errands *errands, const DdlRecord *record)
{
	MemoryContext caller;

	rows_release(errands->applier);
	errands->last_record_withheld = reload_covers_record(errands->applier, record);
	caller = MemoryContextSwitchTo(errands->context);
	if (record->awaits_facts)
		errands->waiting_records =
			lappend_int(errands->waiting_records, errands->last_record_withheld);
	MemoryContextSwitchTo(caller);

	/* skip_ddl knows statements by their number, withheld or not. */
	if (errands->last_record_withheld)
		errands->applier->place.statement++;
	return errands->last_record_withheld;
}

static bool
withholds_facts(Errands *errands, const DdlFacts *facts)
{
	bool withheld;

	if (!facts->awaited || errands->waiting_records == NIL)
		return errands->last_record_withheld;
	withheld = llast_int(errands->waiting_records);
	errands->waiting_records = list_delete_last(errands->waiting_records);
	return withheld;
}

bool
errands_let_pass(Errands *errands, WireMessage *message)
{
	errands->met_statement |= message->kind == WIRE_RECORD;
	if (!errands->reloading)
		return true;
	switch (message->kind)
	{
		case WIRE_CHANGE:
			return !awaits_reload(message->change.table);
		case WIRE_TRUNCATE:
			return narrow_truncate(message);
		case WIRE_RECORD:
			return !withholds_record(errands, message->record);
		case WIRE_FACTS:
			return !withholds_facts(errands, message->facts);
		case WIRE_TABLE:
		case WIRE_TABLE_GONE:
			break;
	}
	return true;
}
