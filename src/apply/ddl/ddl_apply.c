/*
 * ddl_apply.c
 *		Records and facts as they arrive.  A statement that awaits facts waits until they do.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/ddl/ddl_apply.h"
#include "apply/ddl/ddl_job.h"
#include "apply/ddl/refill.h"
#include "apply/rows/refill_spool.h"

/* A record that awaits its facts, in the form that it came in. */
typedef struct WaitingRecord
{
	int number;
	StringInfoData bytes;
} WaitingRecord;

static const DdlFacts no_facts = {0};

void
apply_init(void)
{
	refill_init();
	session_init();
	unfilled_init();
}

static MemoryContext
enter_statement_context(const Applier *applier)
{
	Assert(!ActiveSnapshotSet() && !IsSubTransaction() && applier->txn.open.context == NULL);
	MemoryContextReset(applier->statement_context);
	return MemoryContextSwitchTo(applier->statement_context);
}

/* The caller's context may have gone with a transaction that the statement ended. */
static bool
apply_job(DdlJob *job, MemoryContext caller)
{
	ApplyTransaction *txn = &job->applier->txn;
	bool in_transaction_memory = caller == TopTransactionContext;

	job->context = job->applier->statement_context;
	txn->latest_applied = outcome_of(job);
	txn->has_changes = true;
	txn->has_applied_ddl |= txn->latest_applied;
	job->applier->ddl_serial += txn->latest_applied;
	CommandCounterIncrement();
	MemoryContextSwitchTo(in_transaction_memory ? TopTransactionContext : caller);
	return txn->latest_applied;
}

static void
wait_for_facts(Applier *applier, const DdlRecord *record)
{
	MemoryContext caller = MemoryContextSwitchTo(applier->transaction_context);
	WaitingRecord *waiting = palloc(sizeof(WaitingRecord));

	waiting->number = applier->txn.place.statement;
	initStringInfo(&waiting->bytes);
	applier->txn.waiting = lappend(applier->txn.waiting, waiting);
	MemoryContextSwitchTo(caller);
	wire_put_record(&waiting->bytes, record);
}

bool
apply_record(Applier *applier, const DdlRecord *record)
{
	DdlJob job = {.applier = applier,
				  .record = record,
				  .facts = &no_facts,
				  .number = applier->txn.place.statement};

	if (!record->awaits_facts)
		return apply_job(&job, enter_statement_context(applier));
	wait_for_facts(applier, record);
	return false;
}

static void
apply_waiting(Applier *applier, const DdlFacts *facts)
{
	DdlJob job = {.applier = applier, .facts = facts};
	WaitingRecord *waiting;
	MemoryContext caller;
	WireReader in;

	if (applier->txn.waiting == NIL)
		wire_corrupt("facts arrived for no statement");
	waiting = llast(applier->txn.waiting);
	applier->txn.waiting = list_delete_last(applier->txn.waiting);
	caller = enter_statement_context(applier);
	in = wire_reader(&waiting->bytes);
	job.record = wire_get_record(&in);
	job.number = waiting->number;
	pfree(waiting->bytes.data);
	pfree(waiting);
	(void) apply_job(&job, caller);
}

void
apply_facts(Applier *applier, const DdlFacts *facts)
{
	if (facts->awaited)
		apply_waiting(applier, facts);
	if (applier->txn.latest_applied)
		chosen_adopt(applier, facts);
	if (applier->txn.waiting == NIL)
		refill_spool_discard(applier);
}
