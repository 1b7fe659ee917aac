/*
 * journal.c
 *		The history and the report.
 *
 * These rows are written inside users' own statements, so they go straight into tables that have
 * no trigger or constraint to run.  They are kept from logical decoding, which has no use for
 * them, and are deleted the same direct way, which no publication of all tables can forbid.
 *
 * The rows for the objects of one statement share its texts; see src/sql/1.1/10_history.sql.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/pg_lsn.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "secrets/secrets.h"
#include "shmem/shared.h"
#include "shmem/stats.h"
#include "store/catalog.h"
#include "store/journal.h"
#include "store/rule_store.h"

#define HISTORY_TABLE "history_entry"
#define REPORT_TABLE "report_line"
#define TEXT_TABLE "history_text"

/* In a row of history, stands for the text that it shares. */
#define SHARED_TEXT ""

/* The history and the report start with the same three columns. */
enum
{
	COLUMN_ID,
	COLUMN_AT,
	COLUMN_PROCESS,
	COLUMN_MESSAGE,
	REPORT_COLUMNS
};

enum
{
	COLUMN_OUTCOME = COLUMN_PROCESS + 1,
	COLUMN_SOURCE_LSN,
	COLUMN_ROLE,
	COLUMN_OPTYPE,
	COLUMN_OBJTYPE,
	COLUMN_OBJNAME,
	COLUMN_SCOPE,
	COLUMN_RULE,
	COLUMN_STATEMENT,
	COLUMN_FINAL_STATEMENT,
	COLUMN_ERROR,
	HISTORY_COLUMNS
};

enum
{
	TEXT_LAST_ID = COLUMN_ID,
	TEXT_FIRST_ID,
	TEXT_PROCESS = COLUMN_PROCESS,
	TEXT_STATEMENT,
	TEXT_FINAL_STATEMENT,
	TEXT_ERROR,
	TEXT_COLUMNS
};

typedef struct JournalRow
{
	Datum values[HISTORY_COLUMNS];
	bool nulls[HISTORY_COLUMNS];
} JournalRow;

typedef bool (*RowTest)(TupleTableSlot *row, const void *argument);

int journal_retention = 7 * SECS_PER_DAY;

static const char *const outcome_names[] = {
	[OUTCOME_CAPTURED] = "captured",   [OUTCOME_EXCLUDED] = "excluded",
	[OUTCOME_APPLIED] = "applied",	   [OUTCOME_IGNORED] = "ignored",
	[OUTCOME_DISCARDED] = "discarded", [OUTCOME_SKIPPED] = "skipped",
	[OUTCOME_FAILED] = "failed",	   [OUTCOME_SUSPENDED] = "suspended",
};

static const Counter scope_counters[] = {
	[SCOPE_MAPPED] = COUNTER_MAPPED,
	[SCOPE_UNMAPPED] = COUNTER_UNMAPPED,
	[SCOPE_OTHER] = COUNTER_OTHER,
};

void
journal_init(void)
{
	DefineCustomIntVariable("ddlgate.history_retention",
							"How long rows stay in ddlgate.history and ddlgate.report.",
							"0 keeps them for ever.", &journal_retention, journal_retention, 0,
							INT_MAX, PGC_SIGHUP, GUC_UNIT_S, NULL, NULL, NULL);
}

static void
set_text(JournalRow *row, int column, const char *text)
{
	row->nulls[column] = text == NULL;
	if (text != NULL)
		row->values[column] = CStringGetTextDatum(text);
}

static void
start_row(JournalRow *row, uint64 id, const char *process)
{
	memset(row, 0, sizeof(JournalRow));
	row->values[COLUMN_ID] = UInt64GetDatum(id);
	row->values[COLUMN_AT] = TimestampTzGetDatum(GetCurrentTimestamp());
	set_text(row, COLUMN_PROCESS, process);
}

static void
index_text_row(Relation table, JournalRow *row, ItemPointer tid)
{
	List *indexes = RelationGetIndexList(table);

	foreach_oid (index_id, indexes)
	{
		Relation index = index_open(index_id, RowExclusiveLock);
		IndexInfo *info = BuildIndexInfo(index);

		/* REINDEX CONCURRENTLY adds a second index for a while. */
		if (info->ii_NumIndexAttrs != 1 || info->ii_IndexAttrNumbers[0] != TEXT_LAST_ID + 1)
			elog(ERROR, "table \"ddlgate.%s\" has been altered", TEXT_TABLE);
		if (info->ii_ReadyForInserts)
			index_insert(index, row->values, row->nulls, tid, table, UNIQUE_CHECK_NO, false, info);
		index_close(index, NoLock);
	}
}

/* Frees the row's texts. */
static void
insert_row(const char *table_name, JournalRow *row, int ncolumns)
{
	Relation table = table_open(catalog_table(table_name), RowExclusiveLock);
	bool needs_snapshot = !ActiveSnapshotSet(); /* for TOAST */
	HeapTuple tuple;

	if (RelationGetNumberOfAttributes(table) != ncolumns)
		elog(ERROR, "table \"ddlgate.%s\" has been altered", table_name);
	tuple = heap_form_tuple(RelationGetDescr(table), row->values, row->nulls);

	if (needs_snapshot)
		PushActiveSnapshot(GetTransactionSnapshot());
	heap_insert(table, tuple, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, NULL);
	if (strcmp(table_name, TEXT_TABLE) == 0)
		index_text_row(table, row, &tuple->t_self);
	if (needs_snapshot)
		PopActiveSnapshot();

	for (int i = 0; i < ncolumns; i++)
	{
		if (!row->nulls[i] && TupleDescAttr(RelationGetDescr(table), i)->attlen == -1)
			pfree(DatumGetPointer(row->values[i]));
	}
	heap_freetuple(tuple);
	table_close(table, NoLock);
}

/* The statements and the error are already masked. */
static void
insert_history(const HistoryEntry *entry, uint64 id)
{
	JournalRow row;

	start_row(&row, id, entry->process);
	set_text(&row, COLUMN_OUTCOME, outcome_names[entry->outcome]);
	row.values[COLUMN_SOURCE_LSN] = LSNGetDatum(entry->source_lsn);
	row.nulls[COLUMN_SOURCE_LSN] = XLogRecPtrIsInvalid(entry->source_lsn);
	set_text(&row, COLUMN_ROLE, entry->role);
	set_text(&row, COLUMN_OPTYPE, entry->optype);
	set_text(&row, COLUMN_OBJTYPE, entry->objtype);
	set_text(&row, COLUMN_OBJNAME, entry->objname);
	set_text(&row, COLUMN_SCOPE, entry->scope);
	set_text(&row, COLUMN_RULE, entry->rule);
	set_text(&row, COLUMN_STATEMENT, entry->statement);
	set_text(&row, COLUMN_FINAL_STATEMENT, entry->final_statement);
	set_text(&row, COLUMN_ERROR, entry->error);
	insert_row(HISTORY_TABLE, &row, HISTORY_COLUMNS);
}

static const char *
share_text(JournalRow *row, int column, const char *text)
{
	set_text(row, column, text);
	return text ? SHARED_TEXT : NULL;
}

/* Store the entry's texts for count rows of history, and return what those rows are to hold. */
static HistoryEntry
share_texts(HistoryEntry entry, uint64 first_id, int count)
{
	JournalRow row;

	Assert(entry.statement != NULL); /* delete_unused_texts looks for that column alone */
	start_row(&row, first_id + count - 1, entry.process);
	row.values[TEXT_FIRST_ID] = UInt64GetDatum(first_id);
	entry.statement = share_text(&row, TEXT_STATEMENT, entry.statement);
	entry.final_statement = share_text(&row, TEXT_FINAL_STATEMENT, entry.final_statement);
	entry.error = share_text(&row, TEXT_ERROR, entry.error);
	insert_row(TEXT_TABLE, &row, TEXT_COLUMNS);
	return entry;
}

static void
mask_entry(HistoryEntry *entry)
{
	bool unchanged = entry->final_statement == entry->statement;

	entry->statement = ddl_mask_secrets(entry->statement);
	entry->final_statement =
		unchanged ? entry->statement : ddl_mask_secrets(entry->final_statement);
	entry->error = ddl_mask_secrets(entry->error);
}

/* Write the last report line of a statement that passed the rules. */
static void
report_outcome(const HistoryEntry *entry)
{
	const char *text = entry->final_statement ? entry->final_statement : entry->statement;
	const char *line = psprintf("DDL %s: %s", outcome_names[entry->outcome], text);

	if (entry->error != NULL)
		line = psprintf("%s; error: %s", line, entry->error);
	if (entry->rule != NULL)
		line = psprintf("%s; rule: %s", line, entry->rule);
	journal_report(entry->process, line);
}

/* A failed statement's report lines were rolled back with it, so its first is written again. */
static void
report_failure(const HistoryEntry *entry)
{
	const RuleSet *rules = rule_store_load(entry->process);

	if (rules == NULL || !rules->options.report)
		return;
	journal_report(entry->process, psprintf("DDL found: %s", entry->statement));
	report_outcome(entry);
}

void
journal_history(const HistoryEntry *entry)
{
	HistoryEntry shown = *entry;

	mask_entry(&shown);
	insert_history(&shown, shared_reserve_ids(1));
	if (shown.outcome == OUTCOME_FAILED && shown.scope != NULL)
		report_failure(&shown);
}

void
journal_report(const char *process, const char *message)
{
	JournalRow row;

	start_row(&row, shared_reserve_ids(1), process);
	set_text(&row, COLUMN_MESSAGE, ddl_mask_secrets(message));
	insert_row(REPORT_TABLE, &row, REPORT_COLUMNS);
}

void
journal_rules(const RuleSet *rules)
{
	foreach_ptr (const char, definition, rules->options.report ? rules->definitions : NIL)
		journal_report(rules->process, psprintf("rule in use: %s", definition));
}

static void
journal_object(HistoryEntry entry, const ObjectVerdict *verdict, uint64 id)
{
	entry.optype = verdict->object->optype;
	entry.objtype = verdict->object->objtype;
	entry.objname = verdict->objname;
	entry.scope = scope_name(verdict->scope);
	if (!verdict->included || entry.rule == NULL)
		entry.rule = verdict->rule;
	if (!verdict->included)
	{
		entry.outcome = OUTCOME_EXCLUDED;
		entry.final_statement = NULL;
		entry.error = NULL;
	}
	insert_history(&entry, id);

	stats_add(entry.process, COUNTER_OPERATIONS, 1);
	stats_add(entry.process, scope_counters[verdict->scope], 1);
	if (entry.outcome == OUTCOME_EXCLUDED)
		stats_add(entry.process, COUNTER_EXCLUDED, 1);
	else if (entry.outcome == OUTCOME_IGNORED || entry.outcome == OUTCOME_SKIPPED)
		stats_add(entry.process, COUNTER_IGNORED, 1);
	else if (entry.outcome == OUTCOME_DISCARDED)
		stats_add(entry.process, COUNTER_DISCARDED, 1);
}

void
journal_verdict(const HistoryEntry *entry, const Verdict *verdict)
{
	int count = list_length(verdict->objects);
	uint64 first_id = shared_reserve_ids(count);
	HistoryEntry shown = *entry;
	HistoryEntry stored;

	if (shown.statement == NULL)
		shown.statement = verdict->statement->text;
	if (shown.final_statement == NULL)
		shown.final_statement = verdict->final_text;
	mask_entry(&shown);

	stored = count > 1 && catalog_is_current() ? share_texts(shown, first_id, count) : shown;
	foreach_ptr (const ObjectVerdict, judged, verdict->objects)
		journal_object(stored, judged, first_id + foreach_current_index(judged));
	foreach_ptr (const char, step, verdict->steps)
		journal_report(entry->process, step);
	if (verdict->steps != NIL && verdict_passes(verdict))
		report_outcome(&shown);
}

/* A row that someone else deletes meanwhile is no error. */
static void
delete_rows(const char *table_name, RowTest matches, const void *argument)
{
	Relation table = table_open(catalog_table(table_name), RowExclusiveLock);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan(table, snapshot, 0, NULL);
	TupleTableSlot *row = table_slot_create(table, NULL);
	TM_FailureData failure;

	PushActiveSnapshot(snapshot);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		slot_getsomeattrs(row, COLUMN_OUTCOME + 1);
		if (matches(row, argument))
			table_tuple_delete(table, &row->tts_tid, GetCurrentCommandId(true), snapshot,
							   InvalidSnapshot, true, &failure, false);
	}
	PopActiveSnapshot();
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	table_close(table, NoLock);
}

static bool
column_equals(const TupleTableSlot *row, int column, const char *expected)
{
	char *value = TextDatumGetCString(row->tts_values[column]);
	bool equal = strcmp(value, expected) == 0;

	pfree(value);
	return equal;
}

static bool
is_of_process(TupleTableSlot *row, const void *process)
{
	return column_equals(row, COLUMN_PROCESS, process);
}

static bool
is_older(TupleTableSlot *row, const void *limit)
{
	return DatumGetTimestampTz(row->tts_values[COLUMN_AT]) < *(const TimestampTz *) limit;
}

static bool
is_expired_history(TupleTableSlot *row, const void *limit)
{
	return is_older(row, limit) &&
		   !column_equals(row, COLUMN_OUTCOME, outcome_names[OUTCOME_DISCARDED]);
}

static int
compare_id_with_row(const void *id, const void *cell)
{
	int64 wanted = DatumGetInt64(*(const Datum *) id);
	int64 found = pg_strtoint64(column_text(lfirst((const ListCell *) cell), "last_id"));

	return (wanted > found) - (wanted < found);
}

static bool
is_listed(TupleTableSlot *row, const void *rows)
{
	return bsearch(&row->tts_values[TEXT_LAST_ID], list_head(rows), list_length(rows),
				   sizeof(ListCell), compare_id_with_row) != NULL;
}

/* Texts go once no row of history is left to show them, whether those expired or were deleted. */
static void
delete_unused_texts(void)
{
	List *unused =
		catalog_query("SELECT last_id FROM ddlgate.history_text EXCEPT"
					  " SELECT (SELECT min(last_id) FROM ddlgate.history_text WHERE last_id >= id)"
					  " FROM ddlgate.history_entry WHERE statement = '' ORDER BY 1",
					  0, NULL);

	if (unused != NIL)
		delete_rows(TEXT_TABLE, is_listed, unused);
}

void
journal_expire(void)
{
	TimestampTz limit = GetCurrentTimestamp() - journal_retention * USECS_PER_SEC;

	if (journal_retention != 0)
	{
		delete_rows(HISTORY_TABLE, is_expired_history, &limit);
		delete_rows(REPORT_TABLE, is_older, &limit);
	}
	if (catalog_is_current())
		delete_unused_texts();
}

void
journal_delete(const char *process)
{
	delete_rows(HISTORY_TABLE, is_of_process, process);
	delete_rows(REPORT_TABLE, is_of_process, process);
	if (catalog_is_current())
		delete_rows(TEXT_TABLE, is_of_process, process);
}
