/*
 * job.c
 *		The transactions in which definitions are fetched and applied.
 *
 * They are applied in one, unless they have more objects than the server can lock at once.  Then
 * it commits now and again, with a list of what it made; see created.c.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "apply/txn/position.h"
#include "remote/ask.h"
#include "sync/job/created.h"
#include "sync/job/job.h"

LoadJob *
job_create(Applier *applier, const SourceSnapshot *snapshot, Watch *watch)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate load", ALLOCSET_DEFAULT_SIZES);
	LoadJob *job = MemoryContextAllocZero(context, sizeof(LoadJob));

	job->applier = applier;
	job->source = snapshot->source;
	job->snapshot = snapshot->name;
	job->watch = watch;
	job->context = context;
	MemoryContextSwitchTo(context);

	/* pg_dump's strings are read that way here, before any record's settings are in effect. */
	SetConfigOption("standard_conforming_strings", "on", PGC_USERSET, PGC_S_SESSION);
	return job;
}

void
job_begin_reading(LoadJob *job)
{
	Assert(!IsTransactionState());
	StartTransactionCommand();
	MemoryContextSwitchTo(job->context);
}

void
job_commit(LoadJob *job)
{
	MemoryContextSwitchTo(job->context);
	position_commit(job->applier, NULL);
}

List *
job_ask(LoadJob *job, const char *function, const char *arguments)
{
	return ask_source(job->source, function, job->applier->link.replicat->extract, arguments);
}

static void
verify(LoadJob *job, const char *any_change)
{
	if (source_catalog_is_current(job->source))
		job_ask(job, "source_verify_sent", any_change);
	else
		job_ask(job, "source_verify", NULL);
}

void
job_verify_snapshot(LoadJob *job)
{
	verify(job, "false");
}

void
job_verify_unchanged(LoadJob *job)
{
	verify(job, "true");
}

void
job_begin_applying(LoadJob *job)
{
	applier_begin(job->applier);
	job->applier->txn.has_changes = true;
	MemoryContextSwitchTo(job->context);
}

void
job_make_room(LoadJob *job)
{
	if (!job->in_parts || !created_fills_lock_table())
		return;
	created_save(job->applier->name);
	job_commit(job);
	job_begin_applying(job);
}
