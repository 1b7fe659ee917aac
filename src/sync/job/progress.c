/*
 * progress.c
 *		The rows behind the view load_progress.
 *
 * The replicat writes them from its jobs' counts.  A job writes only "copied", in the transaction
 * that finishes the table.  That becomes "done" at once, but for the last tables of a load, so that
 * "done" for all of them means that the load is complete.
 */
#include "postgres.h"

#include "store/catalog.h"
#include "sync/job/progress.h"

#define WRITE(columns, values)                                                                     \
	"INSERT INTO ddlgate.load_table AS t (process, table_name, " columns ")"                       \
	" VALUES ($1, $2, " values ") ON CONFLICT (process, table_name)"                               \
	" DO UPDATE SET (" columns ") = (" values ")"                                                  \
	" WHERE t.state IN ('waiting', 'copying') OR $3 = 'waiting'"

#define COLUMNS "state, rows_copied, rows_estimated"
#define VALUES "$3, $4::bigint, $5::bigint"
#define BYTE_COLUMNS ", bytes_copied, bytes_estimated, bytes_per_second"
#define BYTE_VALUES ", $6::bigint, $7::bigint, $8::bigint"

static const char *
figure(int64 number)
{
	return number < 0 ? NULL : psprintf(INT64_FORMAT, number);
}

void
progress_write(const char *process, QualifiedName table, const char *state,
			   const Progress *progress)
{
	const char *args[] = {process,
						  relation_label(table),
						  state,
						  figure(progress->rows),
						  figure(progress->rows_estimated),
						  figure(progress->bytes),
						  figure(progress->bytes_estimated),
						  figure(progress->bytes_per_second)};

	catalog_execute(catalog_is_current() ? WRITE(COLUMNS BYTE_COLUMNS, VALUES BYTE_VALUES)
										 : WRITE(COLUMNS, VALUES),
					lengthof(args), args);
}

void
progress_forget(const char *process)
{
	catalog_execute("DELETE FROM ddlgate.load_table"
					" WHERE process = $1 AND state IN ('waiting', 'copying')",
					1, &process);
}

void
progress_confirm(const char *process)
{
	catalog_execute("UPDATE ddlgate.load_table SET state = 'done'"
					" WHERE process = $1 AND state = 'copied'",
					1, &process);
}
