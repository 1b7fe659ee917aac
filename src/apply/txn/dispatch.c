/*
 * dispatch.c
 *		Source transactions, as local ones.
 *
 * A transaction with DDL has a local one to itself.  The statement may have to commit on its own,
 * it may hold strong locks, and if it fails it should not have to run again to find who is to
 * blame.
 */
#include "postgres.h"

#include "access/xact.h"
#include "pgstat.h"
#include "utils/timestamp.h"

#include "apply/ddl/ddl_apply.h"
#include "apply/lines/discards.h"
#include "apply/lines/rows.h"
#include "apply/rows/refill_spool.h"
#include "apply/txn/dispatch.h"
#include "apply/txn/position.h"
#include "shmem/live.h"
#include "store/catalog.h"

/* However few its operations, a group keeps its work unseen and its locks no longer than this. */
#define GROUP_MILLISECONDS 100

static void
end_group(Dispatcher *dispatcher)
{
	if (dispatcher->members == 0)
		return;
	position_commit(dispatcher->applier, &dispatcher->last);
	dispatcher->members = 0;
	dispatcher->operations = 0;
	live_set_progress(dispatcher->last.end_lsn, dispatcher->source_end, dispatcher->last.time);
	pgstat_report_stat(false);
}

static void
open_group(Dispatcher *dispatcher, const WireTransaction *transaction)
{
	Applier *applier = dispatcher->applier;
	MemoryContext caller = CurrentMemoryContext;

	applier_refresh_rules(applier);
	if (!applier_has_path(applier, transaction->path))
		applier_set_path(applier, transaction->path);
	applier_begin(applier);
	MemoryContextSwitchTo(caller);
	dispatcher->opened = GetCurrentStatementStartTimestamp();
	applier->txn.left_out = true;
	live_set_progress(applier->link.position.passed, dispatcher->source_end,
					  transaction->commit_time);
	pgstat_report_activity(STATE_RUNNING, NULL);
}

static void
record_transaction(Applier *applier, Outcome outcome, const char *rule, const char *error)
{
	applier->txn.left_out = false;
	journal_history(&(HistoryEntry){.process = applier->name,
									.source_lsn = applier->txn.place.commit_lsn,
									.outcome = outcome,
									.rule = rule,
									.error = error});
}

static void
record_diversion(Applier *applier)
{
	const Diversion *diversion = &applier->diversion;
	bool discards = diversion->response == RESPONSE_DISCARD;

	if (discards)
		ereport(WARNING, errmsg("replicat \"%s\" discarded a transaction", applier->name),
				errdetail_internal("%s", diversion->error));
	record_transaction(applier, discards ? OUTCOME_DISCARDED : OUTCOME_IGNORED, diversion->rule,
					   diversion->error);
	stats_add(applier->name, COUNTER_ERRORS, diversion->sqlstate != 0);
	stats_add(applier->name, discards ? COUNTER_DISCARDED : COUNTER_IGNORED, 1);
	applier->txn.stops = diversion->stops;
}

/* A skip names a position, where a restored source may have another transaction. */
static bool
is_skipped(Applier *applier, const WireTransaction *transaction)
{
	const SourceCommit *failed = &applier->link.position.saved.failed;

	if (transaction->commit_lsn == failed->commit_lsn && transaction->commit_time != failed->time)
		applier->link.replicat->skips = NIL;
	return places_hold(applier->link.replicat->skips, (StreamPlace){transaction->commit_lsn, 0});
}

void
dispatch_begin(Dispatcher *dispatcher, const WireBatch *batch, DispatchMode mode, TimestampTz now)
{
	const WireTransaction *transaction = &batch->transaction;
	Applier *applier = dispatcher->applier;
	bool skipping = is_skipped(applier, transaction);
	bool is_diverted = !skipping && transaction->commit_lsn == applier->diversion.commit_lsn;
	bool alone = mode != DISPATCH_GROUPED || skipping || is_diverted || batch->has_ddl ||
				 transaction->changes_catalog;

	if (alone || !applier_has_path(applier, transaction->path) || applier_rules_are_stale(applier))
		end_group(dispatcher);
	dispatcher->source_end = Max(dispatcher->source_end, transaction->source_end);
	if (dispatcher->members == 0)
		open_group(dispatcher, transaction);
	else
		applier_set_clock(now, now); /* so that no row seems to come from the future */
	dispatcher->members++;
	dispatcher->in_hand = true;
	dispatcher->alone = alone;
	dispatcher->skipping = skipping;
	dispatcher->last = (SourceCommit){transaction->commit_lsn, transaction->end_lsn,
									  transaction->commit_time, transaction->xid};
	applier_turn_to(applier, transaction);
	applier->txn.careful = mode == DISPATCH_CAREFUL;

	if (skipping)
		record_transaction(applier, OUTCOME_SKIPPED, "skip_transaction", NULL);
	if ((dispatcher->is_diverted = is_diverted))
		record_diversion(applier);
}

static void
dispatch_ddl(Dispatcher *dispatcher, const WireMessage *message)
{
	Applier *applier = dispatcher->applier;
	MemoryContext caller = CurrentMemoryContext;

	dispatcher->alone = true;
	applier->txn.left_out = false;
	rows_release(applier);
	if (message->kind == WIRE_FACTS)
		apply_facts(applier, message->facts);
	else
	{
		applier->txn.place.statement++;
		apply_record(applier, message->record);
	}
	MemoryContextSwitchTo(caller);
}

static void
divert_rows(Applier *applier, const WireMessage *message, const Diversion *diversion)
{
	if (message->kind == WIRE_CHANGE)
		rows_divert(applier, message->change.table, &message->change, diversion);
	foreach_oid (table, message->kind == WIRE_TRUNCATE ? message->truncate->tables : NIL)
		rows_divert(applier, table, NULL, diversion);
}

/* Later transactions would need what a statement does, and no rule on rows knows that. */
static void
divert(Applier *applier, const WireMessage *message)
{
	if (message->kind == WIRE_RECORD)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s cannot take a transaction that has DDL", applier->diversion.rule),
				errdetail_internal("%s", applier->diversion.error));
	divert_rows(applier, message, &applier->diversion);
}

typedef struct Reading
{
	Applier *applier;
	WireReader *messages;
	WireMessage *message;
} Reading;

static void
read_message(const void *argument)
{
	const Reading *reading = argument;

	(void) wire_get_message(reading->messages, reading->message);

	/* This fails for a table whose name cannot be mapped. */
	if (reading->message->kind == WIRE_TABLE)
		(void) rows_target_table(reading->applier, reading->message->table->source);
}

/* It may have been skipped for a name or text that this database's encoding cannot hold. */
void
dispatch_skipped(Dispatcher *dispatcher, WireReader *messages)
{
	Applier *applier = dispatcher->applier;
	Diversion skip = {.response = RESPONSE_DISCARD, .error = "skip_transaction"};
	WireMessage message;

	while (!dispatcher->is_unreadable && messages->next < messages->end)
	{
		const ErrorData *error = NULL;

		CHECK_FOR_INTERRUPTS();
		if (*messages->next == WIRE_CHANGE)
			read_message(&(Reading){applier, messages, &message});
		else
			error = subtransaction_try(read_message, &(Reading){applier, messages, &message});
		if (error != NULL && error_is_passing(error->sqlerrcode))
			ReThrowError(unconstify(ErrorData *, error));
		if ((dispatcher->is_unreadable = error != NULL))
			discards_note(
				applier,
				psprintf(
					"the rest of a skipped transaction was not kept, since it cannot be read: %s",
					error->message));
		else if (message.kind == WIRE_TABLE)
			rows_describe_table(applier, message.table);
		else if (message.kind == WIRE_STAMP)
			applier->txn.circumstances.stamp = message.stamp;
		else if (message.kind == WIRE_RECORD)
			(void) discards_keep_statement(applier, message.record->statement.text, skip.error);
		else
			divert_rows(applier, &message, &skip);
	}
}

void
dispatch_message(Dispatcher *dispatcher, const WireMessage *message)
{
	Applier *applier = dispatcher->applier;

	if (dispatcher->is_diverted && message->kind != WIRE_TABLE &&
		message->kind != WIRE_TABLE_GONE && message->kind != WIRE_STAMP)
	{
		divert(applier, message);
		return;
	}
	switch (message->kind)
	{
		case WIRE_TABLE:
			rows_describe_table(applier, message->table);
			return;
		case WIRE_STAMP:
			applier->txn.circumstances.stamp = message->stamp;
			return;
		case WIRE_TABLE_GONE:
			rows_forget_table(applier, message->gone);
			return;
		case WIRE_RECORD:
		case WIRE_FACTS:
			dispatch_ddl(dispatcher, message);
			return;
		case WIRE_CHANGE:
			rows_apply(applier, &message->change);
			break;
		case WIRE_TRUNCATE:
			rows_truncate(applier, message->truncate);
			break;
	}
	applier->txn.has_changes = true;
	dispatcher->operations++;
}

static void
report_unkept(Applier *applier)
{
	const char *text = psprintf(
		"%lld changes of the transaction at %X/%X were not kept, since ddlgate.discards has no room for them",
		(long long) applier->txn.unkept, LSN_FORMAT_ARGS(applier->txn.place.commit_lsn));

	rows_release(applier);
	ereport(WARNING, errmsg("replicat \"%s\": %s", applier->name, text),
			errhint("Delete rows of it, or raise ddlgate.discards_size."));
	discards_note(applier, text);
	applier->txn.unkept = 0;
}

/* The stop commits with the transaction. */
static void
stop_after(Dispatcher *dispatcher)
{
	Applier *applier = dispatcher->applier;

	rows_release(applier);
	applier->txn.left_out = false;
	replicat_set_started(applier->name, false);
	ereport(LOG, errmsg("ddlgate replicat \"%s\" stops for EVENTACTIONS (STOP)", applier->name));
	end_group(dispatcher);
	catalog_begin();
	replicat_save_position(applier->name);
	catalog_commit();
	dispatcher->has_stopped = true;
}

void
dispatch_commit(Dispatcher *dispatcher, TimestampTz now)
{
	Applier *applier = dispatcher->applier;

	if (applier->txn.waiting != NIL)
		wire_corrupt("a transaction ends while a statement awaits its facts");
	refill_spool_discard(applier);
	rows_end_transaction(applier);
	if (applier->txn.unkept > 0)
		report_unkept(applier);
	if (applier->txn.stops)
		stop_after(dispatcher);
	if (dispatcher->alone || dispatcher->operations >= applier->rules->options.group_operations ||
		TimestampDifferenceExceeds(dispatcher->opened, now, GROUP_MILLISECONDS))
		end_group(dispatcher);
	dispatcher->in_hand = false;
}

void
dispatch_settle(Dispatcher *dispatcher, XLogRecPtr reached)
{
	end_group(dispatcher);
	position_pass(dispatcher->applier, reached);
	dispatcher->source_end = Max(dispatcher->source_end, reached);
	live_set_progress(dispatcher->applier->link.position.passed, dispatcher->source_end, 0);
}

void
dispatch_roll_back(Dispatcher *dispatcher)
{
	position_withdraw();
	AbortOutOfAnyTransaction();
	if (dispatcher->applier != NULL)
		applier_reset_transaction(dispatcher->applier, true);
	*dispatcher =
		(Dispatcher){.applier = dispatcher->applier, .source_end = dispatcher->source_end};
}
