/*
 * reload_task.c
 *		A reload, as a task: until its snapshot's position, it keeps back what it is going to bring.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "apply/rows/rows.h"
#include "sync/sync.h"
#include "worker/reload_task.h"

typedef struct ReloadTask
{
	Task task;
	Applier *applier;
	List *waiting_records; /* for each that awaits its facts, whether it was withheld */
	bool last_record_withheld;
} ReloadTask;

static bool
awaits_reload(Applier *applier, Oid table)
{
	const SourceTable *source = rows_source_table(applier, table);

	return source && reload_is_pending(source);
}

static bool
narrow_truncate(Applier *applier, WireMessage *message)
{
	WireTruncate *narrowed = palloc0(sizeof(WireTruncate));
	ListCell *cell;

	narrowed->restart_identity = message->truncate->restart_identity;
	foreach (cell, message->truncate->tables)
		if (!awaits_reload(applier, lfirst_oid(cell)))
			narrowed->tables = lappend_oid(narrowed->tables, lfirst_oid(cell));
	message->truncate = narrowed;
	return narrowed->tables != NIL;
}

static bool
withholds_record(ReloadTask *reload, const DdlRecord *record)
{
	MemoryContext caller;

	rows_release(reload->applier);
	reload->last_record_withheld = reload_covers_record(reload->applier, record);
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(reload));
	if (record->awaits_facts)
		reload->waiting_records =
			lappend_int(reload->waiting_records, reload->last_record_withheld);
	MemoryContextSwitchTo(caller);

	/* skip_ddl knows statements by their number, withheld or not. */
	if (reload->last_record_withheld)
		reload->applier->txn.place.statement++;
	return reload->last_record_withheld;
}

static bool
withholds_facts(ReloadTask *reload, const DdlFacts *facts)
{
	bool withheld;

	if (!facts->awaited || reload->waiting_records == NIL)
		return reload->last_record_withheld;
	withheld = llast_int(reload->waiting_records);
	reload->waiting_records = list_delete_last(reload->waiting_records);
	return withheld;
}

static bool
lets_pass(Task *task, WireMessage *message)
{
	ReloadTask *reload = (ReloadTask *) task;

	switch (message->kind)
	{
		case WIRE_CHANGE:
			return !awaits_reload(reload->applier, message->change.table);
		case WIRE_TRUNCATE:
			return narrow_truncate(reload->applier, message);
		case WIRE_RECORD:
			return !withholds_record(reload, message->record);
		case WIRE_FACTS:
			return !withholds_facts(reload, message->facts);
		default:
			return true;
	}
}

static void
finish(Task *task)
{
	reload_finish(((ReloadTask *) task)->applier);
}

Task *
reload_task_begin(Applier *applier)
{
	XLogRecPtr position = reload_begin(applier);
	ReloadTask *reload;

	if (XLogRecPtrIsInvalid(position))
		return NULL;
	reload = palloc(sizeof(ReloadTask));
	*reload = (ReloadTask){{position, lets_pass, finish}, applier};
	return &reload->task;
}
