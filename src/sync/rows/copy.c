/*
 * copy.c
 *		Which tables can be copied, and how far a copy is.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/timestamp.h"

#include "apply/lines/rows.h"
#include "apply/rows/row_contents.h"
#include "remote/ask.h"
#include "sync/rows/copy.h"

List *
copy_list_tables(Source *source, const char *extract)
{
	List *tables = ask_source(source, "source_tables", extract, NULL);
	ListCell *cell;

	Assert(IsTransactionState());
	foreach (cell, tables)
		lfirst(cell) = wire_get_load_table(lfirst(cell));
	return tables;
}

bool
copy_takes_rows(const RuleSet *rules, const LoadTable *table)
{
	const TableRules *line = rules_for_table(rules, table->source);

	return line && line->inserts;
}

void
copy_require_readable(Source *source, List *tables)
{
	foreach_ptr (const LoadTable, table, tables)
	{
		const char *login;

		if (table->readable)
			continue;
		login = single_value(source_query(source, "SELECT quote_ident(current_user)"));
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("login %s may not read all rows of table %s on the source", login,
				   relation_label(table->source->name)),
			errhint("On the source, run GRANT pg_read_all_data TO %s and ALTER ROLE %s BYPASSRLS.",
					login, login));
	}
}

void
copy_refuse_occupied(Applier *applier, List *tables)
{
	foreach_ptr (const LoadTable, table, tables)
	{
		const SourceTable *source = table->source;
		Oid target = rows_target_table(applier, source);

		if (OidIsValid(target) && contents_exist(target))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("target table %s already holds rows",
					   relation_label(ddl_source_table(target)->name)),
				errdetail("The initial load would copy the source's %s into it.",
						  relation_label(source->name)),
				errhint(
					"Empty it or drop it, or leave it out with MAPEXCLUDE, and call "
					"ddlgate.start_replicat('%s').  For a physical backup, add the replicat with after_lsn.",
					applier->name));
	}
}

Progress
copy_progress(const CopyTask *task)
{
	long elapsed = TimestampDifferenceMilliseconds(task->started_at, task->counted_at);
	Progress progress = {task->rows, task->rows_estimated, task->bytes, task->bytes_estimated, -1};

	if (task->blocks_done > 0)
		progress.bytes_estimated =
			(int64) ((double) task->bytes * task->blocks / task->blocks_done);
	if (task->bytes > 0)
		progress.bytes_per_second = task->bytes * 1000 / Max(elapsed, 1);
	return progress;
}
