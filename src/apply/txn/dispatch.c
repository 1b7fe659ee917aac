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
#include "apply/rows/refill_spool.h"
#include "apply/rows/rows.h"
#include "apply/txn/dispatch.h"
#include "apply/txn/position.h"
#include "shmem/live.h"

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
record_skip(Applier *applier)
{
	applier->txn.left_out = false;
	journal_history(&(HistoryEntry){.process = applier->name,
									.source_lsn = applier->txn.place.commit_lsn,
									.outcome = OUTCOME_SKIPPED,
									.rule = "skip_transaction"});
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
	bool alone =
		mode != DISPATCH_GROUPED || skipping || batch->has_ddl || transaction->changes_catalog;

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
	applier->txn.place = (StreamPlace){.commit_lsn = transaction->commit_lsn};
	applier->txn.xid = transaction->xid;
	applier->txn.careful = mode == DISPATCH_CAREFUL;

	if (skipping)
		record_skip(applier);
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

void
dispatch_message(Dispatcher *dispatcher, const WireMessage *message)
{
	Applier *applier = dispatcher->applier;

	switch (message->kind)
	{
		case WIRE_TABLE:
			rows_describe_table(applier, message->table);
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

void
dispatch_commit(Dispatcher *dispatcher, TimestampTz now)
{
	Applier *applier = dispatcher->applier;

	if (applier->txn.waiting != NIL)
		wire_corrupt("a transaction ends while a statement awaits its facts");
	refill_spool_discard(applier);
	rows_end_transaction(applier);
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
