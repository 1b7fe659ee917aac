/*
 * copy.c
 *		Copying the rows of a job's tables.
 *
 * Each row of a COPY is applied as the stream's insert would be.  On the source a table is locked
 * only while it is read; if DDL got to it first, the source says so and the job starts over.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "apply/rows/rows.h"
#include "remote/ask.h"
#include "apply/rows/row_contents.h"
#include "sync/job/created.h"
#include "sync/job/progress.h"
#include "sync/rows/copy.h"
#include "sync/rows/copy_format.h"

/* Progress is written after that many rows, or a twentieth of those so far if that is more. */
#define PROGRESS_ROWS 10000
#define PROGRESS_FRACTION 20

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

/* Its description, and the condition for its rows. */
static WireTable *
open_table(LoadJob *job, const LoadTable *table, const char **condition)
{
	List *answers = job_ask(job, "source_open_table", psprintf("%u", table->id));

	*condition = wire_get_string(linitial(answers));
	return wire_get_description(linitial(answers));
}

void
copy_lock_tables(LoadJob *job)
{
	const char *condition;

	foreach_ptr (const LoadTable, table, job->tables)
		open_table(job, table, &condition);
}

void
copy_refuse_occupied(LoadJob *job)
{
	foreach_ptr (const LoadTable, table, job->tables)
	{
		const SourceTable *source = table->source;
		Oid target = rows_target_table(job->applier, source);

		if (OidIsValid(target) && contents_exist(target))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("target table %s already holds rows",
						   relation_label(ddl_source_table(target)->name)),
					errdetail("The initial load would copy the source's %s into it.",
							  relation_label(source->name)),
					errhint("Empty it or drop it, or leave it out with MAPEXCLUDE, and call "
							"ddlgate.start_replicat('%s').",
							job->applier->name));
	}
}

/* The plain form is the fastest, but knows no generated column and no empty column list. */
static char *
what_to_copy(const WireTable *table, const char *condition)
{
	const QualifiedName *now = &table->source->name;
	const char *name = psprintf("%s.%s", quote_always(now->schema), quote_always(now->name));
	bool plain = table->ncolumns > 0;
	StringInfoData columns;

	initStringInfo(&columns);
	for (int i = 0; i < table->ncolumns; i++)
	{
		appendStringInfo(&columns, "%s%s", i > 0 ? ", " : "", quote_always(table->columns[i].name));
		plain &= !table->columns[i].generated;
	}
	if (condition[0])
		return psprintf("(SELECT %s FROM ONLY %s %s)", columns.data, name, condition);
	if (plain)
		return psprintf("%s (%s)", name, columns.data);
	return psprintf(
		"(SELECT %s FROM (SELECT (whole).* FROM (SELECT ddlgate.source_rows(NULL::%s) whole) rows) columns)",
		columns.data, name);
}

static int64
apply_rows(LoadJob *job, const LoadTable *table, CopyReader *reader)
{
	MemoryContext context = CurrentMemoryContext;
	int64 rows = 0;
	int64 next_report = PROGRESS_ROWS;

	while (copy_reader_next(reader))
	{
		CHECK_FOR_INTERRUPTS();
		rows_apply(job->applier, &reader->change);
		MemoryContextSwitchTo(context);
		if (++rows < next_report)
			continue;
		rows_release(job->applier);
		progress_update(job, table, "copying", rows);
		next_report += Max(PROGRESS_ROWS, rows / PROGRESS_FRACTION);
	}
	rows_release(job->applier);
	return rows;
}

static void
copy_table(LoadJob *job, const LoadTable *table)
{
	Oid target = rows_target_table(job->applier, table->source);
	const char *condition;
	WireTable *description;
	CopyReader reader;

	if (OidIsValid(target))
		created_note_rows(target);
	progress_update(job, table, "copying", 0);
	description = open_table(job, table, &condition);

	/* Under the source's OID, it would replace the description that the stream has sent. */
	description->id = InvalidOid;
	reader = copy_reader_start(job->source, what_to_copy(description, condition), description);
	description->source = table->source;
	rows_describe_table(job->applier, description);
	progress_update(job, table, "copied", apply_rows(job, table, &reader));
	source_execute(job->source, "ROLLBACK TO unlocked");
}

static void
require_right_to_delete(const Applier *applier, Oid target)
{
	if (OidIsValid(applier->run_as) &&
		pg_class_aclcheck(target, applier->run_as, ACL_DELETE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(get_rel_relkind(target)),
					   get_rel_name(target));
}

/* All targets are emptied before the first copy, because several tables may share one. */
static void
empty_targets(LoadJob *job)
{
	foreach_ptr (const LoadTable, table, job->tables)
	{
		Oid target = rows_target_table(job->applier, table->source);

		/* In a first load, only CREATE EXTENSION can have put rows in a table. */
		if (!OidIsValid(target) || !(job->reloads || created_by_load(RelationRelationId, target)) ||
			!contents_exist(target))
			continue;
		if (job->reloads)
			require_right_to_delete(job->applier, target);
		contents_delete(target);
	}
}

void
copy_tables(LoadJob *job)
{
	MemoryContext context = AllocSetContextCreate(job->context, "table", ALLOCSET_DEFAULT_SIZES);

	empty_targets(job);
	source_execute(job->source, "SET LOCAL row_security = off");
	source_execute(job->source, "SAVEPOINT unlocked");
	foreach_ptr (const LoadTable, table, job->tables)
	{
		MemoryContextSwitchTo(context);
		copy_table(job, table);
		MemoryContextSwitchTo(job->context);
		MemoryContextReset(context);
		job_make_room(job);
	}
}
