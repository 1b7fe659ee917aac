/*
 * copy_filter.c
 *		Until a reload's position, keeping back from the stream what the reload is going to bring.
 */
#include "postgres.h"

#include "apply/rows/rows.h"
#include "sync/reload.h"

static bool
awaits_reload(const Reload *reload, Oid table)
{
	const SourceTable *source = rows_source_table(reload->job->applier, table);

	return source && reload_is_pending(reload, source);
}

static bool
narrow_truncate(const Reload *reload, WireMessage *message)
{
	WireTruncate *narrowed = palloc0(sizeof(WireTruncate));

	narrowed->restart_identity = message->truncate->restart_identity;
	foreach_oid (relid, message->truncate->tables)
		if (!awaits_reload(reload, relid))
			narrowed->tables = lappend_oid(narrowed->tables, relid);
	message->truncate = narrowed;
	return narrowed->tables != NIL;
}

/* If the stream itself creates the table, it goes on to define it, and later DDL may need it. */
static bool
is_left_to_reload(const Reload *reload, const DdlStatement *statement, const DdlObject *object)
{
	SourceTable table = {statement->names->database, object->base, object->ancestors};

	if (!object_is_of_relation(object) ||
		!(reload_creates(reload, object->base) || reload_creates(reload, object->new_base)))
		return false;
	if (strcmp(object->optype, "CREATE") == 0 && strcmp(object->objtype, "TABLE") == 0)
		return false;
	return !OidIsValid(rows_target_table(reload->job->applier, &table));
}

static bool
covers_record(const Reload *reload, const DdlRecord *record)
{
	const SourceText *text = record->definition.text ? &record->definition : &record->statement;
	const DdlStatement *statement;

	if (reload->missing == NIL)
		return false;
	statement = ddl_describe_from(text->text, text->names);
	foreach_ptr (const DdlObject, object, statement->objects)
		if (!is_left_to_reload(reload, statement, object))
			return false;
	return true;
}

static bool
withholds_record(Reload *reload, const DdlRecord *record)
{
	MemoryContext caller;

	rows_release(reload->job->applier);
	reload->last_record_withheld = covers_record(reload, record);
	caller = MemoryContextSwitchTo(reload->job->context);
	if (record->awaits_facts)
		reload->waiting_records =
			lappend_int(reload->waiting_records, reload->last_record_withheld);
	MemoryContextSwitchTo(caller);

	/* skip_ddl knows statements by their number, withheld or not. */
	if (reload->last_record_withheld)
		reload->job->applier->txn.place.statement++;
	return reload->last_record_withheld;
}

static bool
withholds_facts(Reload *reload, const DdlFacts *facts)
{
	bool withheld;

	if (!facts->awaited || reload->waiting_records == NIL)
		return reload->last_record_withheld;
	withheld = llast_int(reload->waiting_records);
	reload->waiting_records = list_delete_last(reload->waiting_records);
	return withheld;
}

bool
reload_lets_pass(Reload *reload, WireMessage *message)
{
	switch (message->kind)
	{
		case WIRE_CHANGE:
			return !awaits_reload(reload, message->change.table);
		case WIRE_TRUNCATE:
			return narrow_truncate(reload, message);
		case WIRE_RECORD:
			return !withholds_record(reload, message->record);
		case WIRE_FACTS:
			return !withholds_facts(reload, message->facts);
		default:
			return true;
	}
}
