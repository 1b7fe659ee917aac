/*
 * scheduler.c
 *		Handing pg_cron's jobs over, which the stream leaves where they are.
 *
 * A job is known by its role and name, or by its command if it has no name.  The old source keeps
 * its jobs, inactive, and a switch back revives them.
 */
#include "postgres.h"

#include "store/catalog.h"
#include "switchover/switchover.h"
#include "util/query_row.h"

#define INSTALLED_QUERY "SELECT FROM pg_extension WHERE extname = 'pg_cron'"

/* What leads to the source's own database is to lead to this one. */
#define JOBS_QUERY                                                                                 \
	"SELECT json_agg(j) FROM (SELECT schedule, command, nodename, username, active, jobname,"      \
	" nullif(nodeport, current_setting('port')::integer) AS nodeport,"                             \
	" nullif(database, current_database()) AS database FROM cron.job) j"

#define MERGE_QUERY                                                                                \
	"MERGE INTO cron.job own USING json_populate_recordset(NULL::cron.job, $1::json) j"            \
	" ON own.username = j.username AND (own.jobname = j.jobname"                                   \
	"  OR num_nulls(own.jobname, j.jobname) = 2 AND own.command = j.command"                       \
	"  AND own.schedule = j.schedule)"                                                             \
	" WHEN MATCHED THEN UPDATE SET schedule = j.schedule, command = j.command, active = j.active"  \
	" WHEN NOT MATCHED THEN"                                                                       \
	" INSERT (schedule, command, nodename, nodeport, database, username, active, jobname)"         \
	" VALUES (j.schedule, j.command, j.nodename,"                                                  \
	"  coalesce(j.nodeport, current_setting('port')::integer),"                                    \
	"  coalesce(j.database, current_database()), j.username, j.active, j.jobname)"

static bool
is_on_both(Switchover *state)
{
	return catalog_query(INSTALLED_QUERY, 0, NULL) != NIL &&
		   admin_query(state, INSTALLED_QUERY) != NIL;
}

void
scheduler_retire(Switchover *state)
{
	if (is_on_both(state))
		(void) admin_query(
			state, "DELETE FROM ddlgate.retired_jobs; INSERT INTO ddlgate.retired_jobs " JOBS_QUERY
				   "; UPDATE cron.job SET active = false; SELECT");
	else if (admin_query(state, INSTALLED_QUERY) != NIL)
		ereport(
			WARNING,
			errmsg("pg_cron's jobs stay on the source, since this database lacks the extension"));
}

void
scheduler_take_over(Switchover *state)
{
	const char *jobs =
		is_on_both(state) ? single_value(admin_query(state, "TABLE ddlgate.retired_jobs")) : NULL;

	if (jobs != NULL)
		catalog_execute(MERGE_QUERY, 1, &jobs);
}
