/*
 * table_reader.c
 *		Bringing a source table's rows to its target.
 *
 * Each row is applied as the stream's insert would be.  Rows come a stretch of blocks at a time,
 * from source_read().  COPY serves where that cannot: a source of release 1.0, an extension's table
 * of which only some rows count, and another access method.  It locks the table while it runs, and
 * any DDL on the table since the snapshot spoils it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "apply/lines/rows.h"
#include "remote/ask.h"
#include "remote/connection.h"
#include "sync/rows/copy_format.h"
#include "sync/rows/table_reader.h"

#define ROWS_PER_COUNT 1000

/* Under the source's OID, it would replace the description that the stream has sent. */
static void
describe(CopyJob *job, WireTable *description)
{
	description->id = InvalidOid;
	description->source = job->table->source;
	rows_describe_table(job->applier, description);
}

/* The answer lasts until the next call.  Its next is NULL if there is none. */
static WireReader
read_stretch(CopyJob *job, const CopyTask *task, ReadPlace from, BlockNumber end)
{
	ask_about_table(job->source, "source_read", job->applier->link.replicat->extract, task->source,
					psprintf("%u, %d, %u", from.next_block, from.next_item, end));
	return ask_await(job->source);
}

BlockNumber
reader_count_blocks(CopyJob *job, const CopyTask *task)
{
	WireReader answer =
		job->reads_blocks ? read_stretch(job, task, (ReadPlace){0}, 0) : (WireReader){0};

	return answer.next ? wire_get_read_place(&answer).blocks : InvalidBlockNumber;
}

static ReadPlace
copy_stretch(CopyJob *job, CopyTask *task, ReadPlace from, BlockNumber end)
{
	WireReader answer = read_stretch(job, task, from, end);
	ReadPlace next = wire_get_read_place(&answer);
	int64 bytes = answer.end - answer.next;
	int64 rows = 0;

	describe(job, wire_get_description(&answer));
	for (; answer.next < answer.end; rows++)
	{
		RowChange change;

		CHECK_FOR_INTERRUPTS();
		wire_get_change(&answer, &change);
		if (change.action != ROW_INSERT)
			wire_corrupt("a copied row is not an insert");
		change.table = InvalidOid;
		rows_apply(job->applier, &change);
	}
	copy_job_count(job, task, rows, bytes, next.next_block - from.next_block);
	return next;
}

void
reader_copy_blocks(CopyJob *job, CopyTask *task, BlockNumber first, BlockNumber end)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "stretch", ALLOCSET_DEFAULT_SIZES);
	WaitHook hook = copy_job_hook(job);

	for (ReadPlace place = {.next_block = first}; place.next_block < end;)
	{
		MemoryContextSwitchTo(context);
		place = copy_stretch(job, task, place, end);
		if (hook.call)
			hook.call(hook.argument);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(context);
	}
	MemoryContextDelete(context);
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

static void
copy_whole(CopyJob *job, CopyTask *task)
{
	WireReader *answer =
		linitial(ask_source(job->source, "source_open_table", job->applier->link.replicat->extract,
							psprintf("%u", task->source)));
	const char *condition = wire_get_string(answer);
	WireTable *description = wire_get_description(answer);
	CopyReader reader =
		copy_reader_start(job->source, what_to_copy(description, condition), description);
	WaitHook hook = copy_job_hook(job);
	int64 rows = 0;
	int64 bytes = 0;

	describe(job, description);
	reader.change.table = InvalidOid;
	while (copy_reader_next(&reader))
	{
		CHECK_FOR_INTERRUPTS();
		rows_apply(job->applier, &reader.change);
		for (int i = 0; i < reader.change.ncolumns; i++)
			bytes += reader.change.new_row[i].length;
		if (++rows < ROWS_PER_COUNT)
			continue;
		copy_job_count(job, task, rows, bytes, 0);
		rows = bytes = 0;
		if (hook.call)
			hook.call(hook.argument);
	}
	copy_job_count(job, task, rows, bytes, 0);
	source_execute(job->source, "ROLLBACK TO unlocked");
}

void
reader_copy_all(CopyJob *job, CopyTask *task, BlockNumber blocks)
{
	if (blocks == InvalidBlockNumber)
		copy_whole(job, task);
	else
		reader_copy_blocks(job, task, 0, blocks);
}
