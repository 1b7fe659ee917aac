/*
 * ddl_apply.c
 *		Records and facts as they arrive.  A statement that awaits facts is held until they do.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"

#include "apply/ddl/ddl_job.h"
#include "apply/ddl/refill.h"
#include "apply/rows/rows.h"
#include "wire/corrupt.h"

/* A record that awaits its facts, in the form that it came in. */
typedef struct Held
{
	struct Held *outer;
	int number;
	StringInfoData bytes;
} Held;

static MemoryContext job_context = NULL;
static Held *held = NULL;

/* Whether the latest statement took effect, which facts that follow it need to know. */
static bool latest_applied = false;

static const DdlFacts no_facts = {0};

static MemoryContext
enter_job_context(void)
{
	if (job_context == NULL)
		job_context =
			AllocSetContextCreate(TopMemoryContext, "ddlgate statement", ALLOCSET_DEFAULT_SIZES);
	MemoryContextReset(job_context);
	return MemoryContextSwitchTo(job_context);
}

/* The caller's context may have gone with a transaction that the statement ended. */
static bool
apply_job(DdlJob *job, MemoryContext caller)
{
	bool in_transaction_memory = caller == TopTransactionContext;

	job->context = job_context;
	latest_applied = outcome_of(job);
	job->applier->has_changes = true;
	if (latest_applied)
		rows_note_ddl();
	CommandCounterIncrement();
	MemoryContextSwitchTo(in_transaction_memory ? TopTransactionContext : caller);
	return latest_applied;
}

static void
hold(const DdlRecord *record, int number)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	Held *waiting = palloc(sizeof(Held));

	initStringInfo(&waiting->bytes);
	MemoryContextSwitchTo(caller);
	waiting->outer = held;
	waiting->number = number;
	held = waiting;
	wire_put_record(&waiting->bytes, record);
}

static void
release_held(void)
{
	Held *done = held;

	held = done->outer;
	pfree(done->bytes.data);
	pfree(done);
}

bool
apply_record(Applier *applier, const DdlRecord *record)
{
	DdlJob job = {.applier = applier,
				  .record = record,
				  .facts = &no_facts,
				  .number = applier->place.statement};

	if (!record->awaits_facts)
		return apply_job(&job, enter_job_context());
	hold(record, job.number);
	return false;
}

static void
apply_held(Applier *applier, const DdlFacts *facts)
{
	DdlJob job = {.applier = applier, .facts = facts};
	MemoryContext caller;
	WireReader in;

	if (held == NULL)
		wire_corrupt("facts arrived for no statement");
	caller = enter_job_context();
	in = (WireReader){held->bytes.data, held->bytes.data + held->bytes.len, GetDatabaseEncoding()};
	job.record = wire_get_record(&in);
	job.number = held->number;
	release_held();
	(void) apply_job(&job, caller);
}

void
apply_facts(Applier *applier, const DdlFacts *facts)
{
	if (facts->awaited)
		apply_held(applier, facts);
	if (latest_applied)
		chosen_adopt(applier, facts->chosen);
	if (held == NULL)
		refill_discard();
}

bool
apply_ddl_is_waiting(void)
{
	return held != NULL;
}

void
apply_ddl_reset(void)
{
	while (held)
		release_held();
	latest_applied = false;
	refill_discard();
}
