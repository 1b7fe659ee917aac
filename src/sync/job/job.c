/*
 * job.c
 *		One attempt at a load or a reload: definitions, rows, and then indexes and constraints.
 *
 * All of it is one transaction unless it has more objects than the server can lock at once.  Then
 * it commits now and again, between tables, with a list of what it made; see created.c.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "apply/txn/position.h"
#include "remote/ask.h"
#include "sync/job/created.h"
#include "sync/job/job.h"
#include "sync/rows/copy.h"
#include "sync/schema/definitions.h"

static bool careful = false;

LoadJob *
job_create(Applier *applier)
{
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "ddlgate load", ALLOCSET_DEFAULT_SIZES);
	LoadJob *job = MemoryContextAllocZero(context, sizeof(LoadJob));

	job->applier = applier;
	job->context = context;
	MemoryContextSwitchTo(context);

	/* pg_dump's strings are read that way here, before any record's settings are in effect. */
	SetConfigOption("standard_conforming_strings", "on", PGC_USERSET, PGC_S_SESSION);
	return job;
}

void
job_begin_reading(LoadJob *job)
{
	StartTransactionCommand();
	MemoryContextSwitchTo(job->context);
}

void
job_commit(LoadJob *job)
{
	MemoryContextSwitchTo(job->context);
	position_commit(job->applier, InvalidXLogRecPtr, 0);
}

void
job_verify_snapshot(LoadJob *job)
{
	ask_source(job->source, "source_verify", job->applier->link.replicat->extract, NULL);
}

static void
begin_applying(LoadJob *job)
{
	applier_begin(job->applier);
	job->applier->txn.has_changes = true;
	job->applier->txn.careful = careful;
	MemoryContextSwitchTo(job->context);
}

void
job_make_room(LoadJob *job)
{
	if (job->reloads || !created_fills_lock_table())
		return;
	created_save(job->applier->name);
	job_commit(job);
	begin_applying(job);
}

static void
define_and_fill(LoadJob *job)
{
	if (!job->reloads)
		copy_refuse_occupied(job);
	definitions_apply(job, job->before_rows);
	copy_tables(job);

	/* The source need not keep its snapshot while indexes are built here. */
	source_execute(job->source, "COMMIT");
	definitions_apply(job, job->after_rows);
}

/* REPERROR needs a subtransaction for each row, which is too slow until a row has failed. */
static void
retry_with_care(const Applier *applier)
{
	if (careful || !applier->rules->options.tolerates_row_errors || error_is_passing(geterrcode()))
		return;
	careful = true;
	FlushErrorState();
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("the load failed, and is repeated row by row for REPERROR to judge"));
}

static void
stop_loading(Applier *applier)
{
	created_stop();
	applier->link.loading = false;
}

void
job_run(LoadJob *job)
{
	job->applier->link.loading = true;

	created_start(job->context);
	PG_TRY();
	{
		begin_applying(job);
		define_and_fill(job);
	}
	PG_CATCH();
	{
		stop_loading(job->applier);
		retry_with_care(job->applier);
		PG_RE_THROW();
	}
	PG_END_TRY();
	stop_loading(job->applier);
	careful = false;
}
