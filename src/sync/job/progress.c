/*
 * progress.c
 *		The rows behind the view load_progress.
 *
 * They are written in the load's own transaction, so a fault takes back what they claim together
 * with the rows copied.  The view reads the versions that are not yet committed too.
 */
#include "postgres.h"

#include "store/catalog.h"
#include "sync/job/progress.h"

void
progress_start(const LoadJob *job)
{
	const char *process = job->applier->name;

	catalog_execute("DELETE FROM ddlgate.load_table WHERE process = $1 AND state <> 'done'", 1,
					&process);
	foreach_ptr (const LoadTable, table, job->tables)
	{
		const char *args[] = {process, relation_label(table->source->name),
							  psprintf("%lld", (long long) table->rows_estimated)};

		catalog_execute("INSERT INTO ddlgate.load_table"
						" VALUES ($1, $2, 'waiting', 0, nullif($3::bigint, -1))"
						" ON CONFLICT (process, table_name) DO UPDATE SET state = excluded.state,"
						" rows_copied = 0, rows_estimated = excluded.rows_estimated",
						lengthof(args), args);
	}
}

void
progress_update(const LoadJob *job, const LoadTable *table, const char *state, int64 rows)
{
	const char *args[] = {job->applier->name, relation_label(table->source->name), state,
						  psprintf("%lld", (long long) rows)};

	catalog_execute("UPDATE ddlgate.load_table SET state = $3, rows_copied = $4::bigint"
					" WHERE process = $1::name AND table_name = $2",
					lengthof(args), args);
}

void
progress_finish(const LoadJob *job)
{
	catalog_execute("UPDATE ddlgate.load_table SET state = 'done'"
					" WHERE process = $1 AND state = 'copied'",
					1, &job->applier->name);
}
