/*
 * copy_filter.c
 *		Keeping back from the stream what a load or a reload is going to bring.
 *
 * A requested table is known by its OID on the source, whatever the stream calls it.  Its changes
 * are dropped, since a later snapshot will hold them.  Statements carry only names, and are
 * applied, but for those on a table that the target lacks and that a reload will create.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "apply/lines/rows.h"
#include "apply/rows/row_contents.h"
#include "rules/compiled.h"
#include "store/copy_state.h"
#include "sync/copy_filter.h"
#include "sync/job/progress.h"

/* No lock is taken.  The result has the tables, their partitions, and all tables above those. */
#define FAMILY_QUERY                                                                               \
	"WITH RECURSIVE below (oid, depth) AS (SELECT unnest('{%s}'::oid[]), 0 UNION"                  \
	"  SELECT inhrelid, depth + 1 FROM below JOIN pg_class USING (oid)"                            \
	"  JOIN pg_inherits ON inhparent = oid WHERE relkind = 'p'),"                                  \
	" family (oid) AS (SELECT oid FROM below UNION SELECT inhparent FROM family"                   \
	"  JOIN pg_class USING (oid) JOIN pg_inherits ON inhrelid = oid WHERE relispartition)"         \
	" SELECT c.oid, nspname::text, relname::text, relkind = 'p' AS is_parent,"                     \
	"  relkind = 'r' AND c.oid IN (SELECT oid FROM below WHERE depth > 0) AS is_partition"         \
	" FROM family JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace"

typedef struct FilteredTable
{
	Oid id;
	int64 request; /* 0 if it is not known */
	bool requested;
	bool unfilled;
	bool is_settled; /* what its first change calls for has been done */
	bool is_spooled;
} FilteredTable;

void
copy_filter_init(CopyFilter *filter, Applier *applier)
{
	*filter = (CopyFilter){.applier = applier,
						   .context = AllocSetContextCreate(
							   CurrentMemoryContext, "ddlgate requests", ALLOCSET_DEFAULT_SIZES)};
}

static FilteredTable *
enter(CopyFilter *filter, Oid id)
{
	bool found;
	FilteredTable *table = hash_search(filter->tables, &id, HASH_ENTER, &found);

	if (!found)
		*table = (FilteredTable){.id = id};
	return table;
}

static void
add_name(CopyFilter *filter, QualifiedName name)
{
	filter->names = lappend(filter->names, memcpy(palloc(sizeof(name)), &name, sizeof(name)));
}

static void
expand_requests(CopyFilter *filter, Source *source, List *requests)
{
	StringInfo ids = makeStringInfo();

	foreach_ptr (const CopyRequest, request, requests)
		if (!enter(filter, request->table)->unfilled)
		{
			appendStringInfo(ids, "%s%u", ids->len ? "," : "", request->table);
			add_name(filter, request->name);
		}
	foreach_ptr (const QueryRow, row,
				 ids->len ? source_query(source, psprintf(FAMILY_QUERY, ids->data)) : NIL)
	{
		CopyRequest member = {
			0, column_oid(row, "oid"), {column_text(row, "nspname"), column_text(row, "relname")}};

		add_name(filter, member.name);
		if (column_is_true(row, "is_partition"))
		{
			request_add(filter->applier->name, &member);
			enter(filter, member.table)->requested = true;
		}
		foreach_ptr (const CopyRequest, request, column_is_true(row, "is_parent") ? requests : NIL)
			if (request->table == member.table)
				request_delete(request->id);
	}
}

static void
read_emptied(CopyFilter *filter)
{
	MemoryContext caller = MemoryContextSwitchTo(filter->context);

	filter->emptied = NIL;
	foreach_oid (target, marks_read(filter->applier->name, MARK_EMPTIED))
		filter->emptied = lappend(filter->emptied, contents_lineage(target));
	filter->met_statement = false;
	MemoryContextSwitchTo(caller);
}

bool
copy_filter_refresh(CopyFilter *filter, Source *source)
{
	MemoryContext caller = MemoryContextSwitchTo(filter->context);
	const char *process = filter->applier->name;
	HASHCTL control = {
		.keysize = sizeof(Oid), .entrysize = sizeof(FilteredTable), .hcxt = filter->context};
	List *requests;
	List *held;

	MemoryContextReset(filter->context);
	filter->tables = NULL;
	filter->names = filter->waiting_records = NIL;
	filter->last_record_withheld = false;
	requests = requests_read(process);
	held = requests != NIL ? marks_read(process, MARK_HELD) : NIL;
	foreach_ptr (CopyRequest, request, held != NIL ? list_copy(requests) : NIL)
		if (list_member_oid(held, request->table))
			requests = list_delete_ptr(requests, request);
	read_emptied(filter);
	if (requests != NIL || filter->emptied != NIL)
	{
		filter->tables =
			hash_create("ddlgate requests", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
		foreach_oid (id, marks_read(process, MARK_UNFILLED))
			enter(filter, id)->unfilled = true;
		foreach_ptr (const CopyRequest, request, requests)
		{
			enter(filter, request->table)->requested = true;
			enter(filter, request->table)->request = request->id;
		}
		expand_requests(filter, source, requests);
	}
	MemoryContextSwitchTo(caller);
	return filter->tables != NULL || held != NIL;
}

static bool
leads_to_emptied(const CopyFilter *filter, Oid target)
{
	List *lineage = filter->emptied != NIL ? contents_lineage(target) : NIL;

	foreach_ptr (const List, emptied, filter->emptied)
		if (contents_overlap(lineage, emptied))
			return true;
	return false;
}

static void
settle(CopyFilter *filter, FilteredTable *table, const WireTable *description)
{
	Applier *applier = filter->applier;
	Oid target;

	rows_release(applier);
	target = rows_target_table(applier, description->source);
	if (!table->requested && leads_to_emptied(filter, target))
	{
		request_add(applier->name, &(CopyRequest){0, table->id, description->source->name});
		table->requested = true;
	}
	if (table->requested && OidIsValid(target))
		mark_add(applier->name, MARK_STALE, target);
	if (list_member_oid(filter->spooled, table->id))
		change_spool_add(filter->spool, &(WireMessage){WIRE_TABLE, .table = description});
	table->is_spooled = list_member_oid(filter->spooled, table->id);
	table->is_settled = true;
}

/* A statement may have emptied a table, or led one elsewhere. */
static void
unsettle_all(CopyFilter *filter)
{
	HASH_SEQ_STATUS scan;
	FilteredTable *table;

	rows_release(filter->applier);
	read_emptied(filter);
	hash_seq_init(&scan, filter->tables);
	while ((table = hash_seq_search(&scan)) != NULL)
		table->is_settled = false;
}

static const FilteredTable *
look_up(CopyFilter *filter, Oid id)
{
	FilteredTable *table = enter(filter, id);
	const WireTable *description;

	if (filter->met_statement)
		unsettle_all(filter);
	if (table->is_settled || table->unfilled || (!table->requested && filter->emptied == NIL))
		return table;
	if ((description = rows_description(filter->applier, id)) != NULL)
		settle(filter, table, description);
	return table;
}

static bool
may_be_requested(const CopyFilter *filter, QualifiedName name)
{
	foreach_ptr (const QualifiedName, known, filter->names)
		if (same_qualified_name(*known, name))
			return true;
	return false;
}

static bool
is_awaited_target(const CopyFilter *filter, Oid target)
{
	List *lineage = contents_lineage(target);

	foreach_oid (stale, marks_read(filter->applier->name, MARK_STALE))
		if (contents_overlap(lineage, contents_lineage(stale)))
			return true;
	return false;
}

/*
 * A rewrite's rows come under the OID of a transient table, so they are known only by their target
 * or their name.  Whatever table they are of, the mark has it copied.
 */
static bool
rewrite_passes(CopyFilter *filter, Oid id)
{
	FilteredTable *table = enter(filter, id);
	const WireTable *description = rows_description(filter->applier, id);
	Oid target;

	if (table->is_settled || description == NULL)
		return !table->requested;
	rows_release(filter->applier);
	target = rows_target_table(filter->applier, description->source);
	table->is_settled = true;
	table->requested = OidIsValid(target) && (may_be_requested(filter, description->source->name) ||
											  is_awaited_target(filter, target));
	if (table->requested)
		mark_add(filter->applier->name, MARK_EMPTIED, target);
	return !table->requested;
}

static bool
change_passes(CopyFilter *filter, const WireMessage *message)
{
	const FilteredTable *table = look_up(filter, message->change.table);

	if (table->is_spooled && filter->spool != NULL)
		change_spool_add(filter->spool, message);

	/* No copy brings a history, and only the first one fills other copies. */
	if (table->requested && filter->applier->rules->compiled->has_further)
	{
		rows_apply_to(filter->applier, &message->change,
					  table->unfilled ? LINES_HISTORIES : LINES_HISTORIES | LINES_COPIES);
		filter->applier->txn.has_changes = true;
	}
	return !table->requested;
}

/* Both ends have it empty now, so a table that is truncated over and over needs no copy. */
static void
finish_by_truncation(CopyFilter *filter, FilteredTable *table, const SourceTable *source)
{
	Applier *applier = filter->applier;
	const TableRules *rules = rules_for_table(applier->rules, source);

	if (rules == NULL || !rules->truncates)
		return;
	rows_release(applier);
	request_finish(applier->name, &(CopyRequest){.id = table->request, .table = table->id});
	progress_write(applier->name, source->name, "copied", &(Progress){0, 0, 0, 0, -1});
	*table = (FilteredTable){.id = table->id};
}

static bool
narrow_truncate(CopyFilter *filter, WireMessage *message)
{
	WireTruncate *narrowed = palloc0(sizeof(WireTruncate));

	narrowed->restart_identity = message->truncate->restart_identity;
	foreach_oid (id, message->truncate->tables)
	{
		FilteredTable *table = enter(filter, id);
		const WireTable *description =
			table->requested ? rows_description(filter->applier, id) : NULL;

		if (description && !OidIsValid(rows_target_table(filter->applier, description->source)))
			continue;
		if (description && table->unfilled)
			finish_by_truncation(filter, table, description->source);
		narrowed->tables = lappend_oid(narrowed->tables, id);
	}
	message->truncate = narrowed;
	return narrowed->tables != NIL;
}

/* If the stream itself creates the table, it goes on to define it, and later DDL may need it. */
static bool
is_left_to_reload(const CopyFilter *filter, const DdlStatement *statement, const DdlObject *object)
{
	SourceTable table = {statement->names->database, object->base, object->ancestors};

	if (!object_is_of_relation(object) ||
		!(may_be_requested(filter, object->base) || may_be_requested(filter, object->new_base)))
		return false;
	if (strcmp(object->optype, "CREATE") == 0 && strcmp(object->objtype, "TABLE") == 0)
		return false;
	return !OidIsValid(rows_target_table(filter->applier, &table));
}

static bool
covers_record(const CopyFilter *filter, const DdlRecord *record)
{
	const SourceText *text = record->definition.text ? &record->definition : &record->statement;
	const DdlStatement *statement;

	if (filter->names == NIL)
		return false;
	statement = ddl_describe_from(text->text, text->names);
	foreach_ptr (const DdlObject, object, statement->objects)
		if (!is_left_to_reload(filter, statement, object))
			return false;
	return true;
}

static bool
withholds_record(CopyFilter *filter, const DdlRecord *record)
{
	MemoryContext caller;

	rows_release(filter->applier);
	filter->last_record_withheld = covers_record(filter, record);
	caller = MemoryContextSwitchTo(filter->context);
	if (record->awaits_facts)
		filter->waiting_records =
			lappend_int(filter->waiting_records, filter->last_record_withheld);
	MemoryContextSwitchTo(caller);

	/* skip_ddl knows statements by their number, withheld or not. */
	if (filter->last_record_withheld)
		filter->applier->txn.place.statement++;
	return filter->last_record_withheld;
}

static bool
withholds_facts(CopyFilter *filter, const DdlFacts *facts)
{
	bool withheld;

	if (!facts->awaited || filter->waiting_records == NIL)
		return filter->last_record_withheld;
	withheld = llast_int(filter->waiting_records);
	filter->waiting_records = list_delete_last(filter->waiting_records);
	return withheld;
}

bool
copy_filter_lets_pass(CopyFilter *filter, WireMessage *message)
{
	if (filter->tables == NULL)
		return true;
	switch (message->kind)
	{
		case WIRE_TABLE:
			enter(filter, message->table->id)->is_settled = false;
			return true;
		case WIRE_CHANGE:
			return message->change.action == ROW_REWRITE
					   ? rewrite_passes(filter, message->change.table)
					   : change_passes(filter, message);
		case WIRE_TRUNCATE:
			return narrow_truncate(filter, message);
		case WIRE_RECORD:
			filter->met_statement = true;
			return !withholds_record(filter, message->record);
		case WIRE_FACTS:
			filter->met_statement = true;
			return !withholds_facts(filter, message->facts);
		default:
			return true;
	}
}
