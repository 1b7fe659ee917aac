/*
 * job_run.c
 *		The order of a load or a reload: definitions, rows, and then indexes and constraints.
 */
#include "postgres.h"

#include "sync/job_run.h"

#include "sync/job/created.h"
#include "sync/rows/copy.h"
#include "sync/schema/definitions.h"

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
retry_with_care(Applier *applier)
{
	if (applier->careful_load || !applier->rules->options.tolerates_row_errors ||
		error_is_passing(geterrcode()))
		return;
	applier->careful_load = true;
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
		job_begin_applying(job);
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
	job->applier->careful_load = false;
}
