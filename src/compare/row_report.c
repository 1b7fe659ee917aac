/*
 * row_report.c
 *		A group's differing rows, as findings.
 *
 * Only the rows that are listed cross the network.  Values are shown cut short.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "apply/heap/row_role.h"
#include "apply/rows/row_contents.h"
#include "compare/row_diff.h"
#include "compare/row_report.h"
#include "serve/digest.h"
#include "serve/stretch.h"

#define SHOWN_BYTES 100
#define SHOWN_COLUMNS 8

typedef struct ShownValue
{
	const char *text; /* NULL for NULL */
	uint64 hash;	  /* of the whole */
} ShownValue;

typedef struct Report
{
	const TableGroup *group;
	MemoryContext context;
	List *as_text; /* the group's columns */
	RowEncoder *encoder;

	/* For the batch in hand, lists of arrays of ShownValue */
	List *there;
	List *here;
} Report;

static ShownValue
shown(const Report *report, const char *text)
{
	int length = text ? (int) strlen(text) : 0;
	MemoryContext caller;
	ShownValue value = {0};

	if (text == NULL)
		return value;
	caller = MemoryContextSwitchTo(report->context);
	value.text = psprintf("%.*s%s", pg_mbcliplen(text, length, SHOWN_BYTES), text,
						  length > SHOWN_BYTES ? "..." : "");
	value.hash = hash_bytes_extended((const unsigned char *) text, length, 0);
	MemoryContextSwitchTo(caller);
	return value;
}

static ShownValue *
add_row(Report *report, List **rows)
{
	MemoryContext caller = MemoryContextSwitchTo(report->context);

	*rows = lappend(*rows, palloc(list_length(report->as_text) * sizeof(ShownValue)));
	MemoryContextSwitchTo(caller);
	return llast(*rows);
}

typedef struct Fetching
{
	Report *report;
	const Comparison *comparison;
} Fetching;

static void
take_source_row(void *argument, const Mismatch *mismatch, WireTable *description, RowChange *row)
{
	const Fetching *fetching = argument;
	Report *report = fetching->report;
	const Sender *sender = list_nth(report->group->senders, mismatch->source.table);
	ShownValue *values = add_row(report, &report->there);

	(void) row_diff_project(fetching->comparison, sender, row);
	row_role_leave(fetching->comparison->applier);
	description = sender->projection ? &sender->projection->table : description;
	foreach_ptr (const DigestColumn, column, sender->columns)
	{
		int i = column->name ? wire_column_index(description, column->name) : -1;

		values[foreach_current_index(column)] =
			shown(report, i < 0 ? column->literal
								: wire_value_text(&description->columns[i], &row->new_row[i],
												  fetching->comparison->source->encoding));
	}
}

static void
begin_here(void *argument, Relation table)
{
	Report *report = argument;

	report->encoder = digest_encoder(table, report->as_text);
}

static bool
take_row_here(void *argument, Relation table, HeapTuple row)
{
	Report *report = argument;
	const WireValue *stored = encode_stored_row(report->encoder, table, row).new_row;
	ShownValue *values = add_row(report, &report->here);

	for (int i = 0; i < list_length(report->as_text); i++)
		values[i] = shown(report, stored[i].kind == WIRE_VALUE_PRESENT
									  ? pnstrdup(stored[i].data, stored[i].length)
									  : NULL);
	return true;
}

static void
fetch_here(Report *report, List *batch)
{
	ItemPointerData *rows = palloc(list_length(batch) * sizeof(ItemPointerData));
	int count = 0;

	foreach_ptr (const Mismatch, mismatch, batch)
	{
		int next = foreach_current_index(mismatch) + 1;

		rows[count++] = mismatch->target.row;
		if (next < list_length(batch) &&
			((const Mismatch *) list_nth(batch, next))->target.table == mismatch->target.table)
			continue;
		stretch_fetch(list_nth_oid(report->group->leaves, mismatch->target.table), rows, count,
					  &(RowVisitor){begin_here, take_row_here, report});
		count = 0;
	}
}

/* As the server names a row in an error.  A row with no key is named by its first columns. */
static const char *
key_of(const TableGroup *group, const ShownValue *values)
{
	StringInfo names = makeStringInfo();
	StringInfo texts = makeStringInfo();

	foreach_ptr (const DigestColumn, column, group->columns)
	{
		int at = foreach_current_index(column);

		if (group->has_key ? !column->key : at >= SHOWN_COLUMNS)
			continue;
		appendStringInfo(texts, "%s%s", names->len ? ", " : "",
						 values[at].text ? values[at].text : "null");
		appendStringInfo(names, "%s%s", names->len ? ", " : "", quote_identifier(column->name));
	}
	return psprintf("(%s)=(%s)", names->data, texts->data);
}

/* The values of one row that the other does not have; all of them if there is no other. */
static const char *
values_of(const TableGroup *group, const ShownValue *row, const ShownValue *other)
{
	StringInfo text = makeStringInfo();
	int count = 0;

	foreach_ptr (const DigestColumn, column, row ? group->columns : NIL)
	{
		int at = foreach_current_index(column);

		if (other && other[at].hash == row[at].hash)
			continue;
		if (++count > SHOWN_COLUMNS)
			return psprintf("%s, ...", text->data);
		appendStringInfo(text, "%s%s = %s", text->len ? ", " : "", quote_identifier(column->name),
						 row[at].text ? quote_literal_cstr(row[at].text) : "NULL");
	}
	return row ? text->data : NULL;
}

static List *
report_batch(const Comparison *comparison, Report *report, List *batch)
{
	static const char *const kinds[] = {[MISMATCH_EXTRA] = FOUND_EXTRA,
										[MISMATCH_CHANGED] = FOUND_CHANGED,
										[MISMATCH_MISSING] = FOUND_MISSING};
	const TableGroup *group = report->group;
	MismatchKind kind = ((const Mismatch *) linitial(batch))->kind;
	List *findings = NIL;

	report->there = report->here = NIL;
	if (kind != MISMATCH_EXTRA)
		row_diff_fetch(comparison, group, batch, take_source_row, &(Fetching){report, comparison});
	if (kind != MISMATCH_MISSING)
		fetch_here(report, batch);
	MemoryContextSwitchTo(report->context);
	for (int i = 0; i < list_length(batch); i++)
	{
		const ShownValue *there = report->there ? list_nth(report->there, i) : NULL;
		const ShownValue *here = report->here ? list_nth(report->here, i) : NULL;

		findings = lappend(
			findings, finding_create(kinds[kind], group->name, key_of(group, there ? there : here),
									 finding_both_sides(values_of(group, there, here),
														values_of(group, here, there))));
	}
	return findings;
}

static List *
list_rows(const Comparison *comparison, const TableGroup *group, RowDiff *diff)
{
	Report report = {.group = group, .context = CurrentMemoryContext};
	MemoryContext scratch = AllocSetContextCreate(report.context, "rows", ALLOCSET_DEFAULT_SIZES);
	List *findings = NIL;
	List *batch;

	foreach_ptr (const DigestColumn, column, group->columns)
	{
		report.as_text = lappend(report.as_text, palloc(sizeof(DigestColumn)));
		*(DigestColumn *) llast(report.as_text) = (DigestColumn){.name = column->name};
	}
	while (
		(batch = row_diff_next(diff, Min(Min(MOST_LISTED, comparison->room) - list_length(findings),
										 MOST_LISTED / 10))) != NIL)
	{
		diff->counts[((const Mismatch *) linitial(batch))->kind] -= list_length(batch);
		MemoryContextSwitchTo(scratch);
		batch = report_batch(comparison, &report, batch);
		findings = list_concat(findings, batch);
		MemoryContextReset(scratch);
	}
	return findings;
}

static Finding *
count_the_rest(const TableGroup *group, const RowDiff *diff)
{
	const int64 *counts = diff->counts;
	Finding *finding = finding_create(FOUND_MORE, group->name, NULL,
									  psprintf("not listed: " INT64_FORMAT " missing, " INT64_FORMAT
											   " extra and " INT64_FORMAT " changed",
											   counts[MISMATCH_MISSING], counts[MISMATCH_EXTRA],
											   counts[MISMATCH_CHANGED]));

	finding->count = counts[MISMATCH_MISSING] + counts[MISMATCH_EXTRA] + counts[MISMATCH_CHANGED];
	return finding;
}

static bool
has_values(const TableGroup *group, const char *column)
{
	foreach_oid (leaf, group->leaves)
		if (get_attnum(leaf, column) > 0 && contents_fill(leaf, get_attnum(leaf, column)))
			return true;
	return false;
}

List *
rows_report(Comparison *comparison, TableGroup *group)
{
	List *sources = group_sources(group);
	RowDiff *diff;
	List *findings;

	group_prepare(comparison, group);
	diff = row_diff(comparison, group, true);
	findings = list_rows(comparison, group, diff);
	if (diff->has_next)
		findings = lappend(findings, count_the_rest(group, diff));
	foreach_ptr (Finding, finding, findings)
	{
		finding->tables = sources;
		finding->holds = group->keeps_old || group->keeps_extra != NULL;
	}
	if (diff->unjudged > 0)
		findings =
			lappend(findings,
					finding_create(FOUND_UNJUDGED, group->name, NULL,
								   psprintf("rows that may rightly differ, since %s: " INT64_FORMAT,
											group->keeps_old ? "its updates are not replicated"
															 : group->keeps_extra,
											diff->unjudged)));
	if (group->uneven)
		findings = lappend(findings, finding_create(FOUND_UNJUDGED, group->name,
													psprintf("column %s", group->uneven),
													"only some of the source's tables fill it"));
	foreach_ptr (const char, column, group->withheld)
		if (has_values(group, column))
			findings = lappend(
				findings,
				finding_create(
					FOUND_UNJUDGED, group->name, psprintf("column %s", column),
					"it has values, although the extract withholds it; if they are the source's, reload_table clears them"));
	if (group->varying)
		findings = lappend(
			findings,
			finding_create(FOUND_UNJUDGED, group->name, psprintf("column %s", group->varying),
						   "its COLMAP depends on more than the row, or may be MISSING"));
	row_diff_close(diff);
	return findings;
}
