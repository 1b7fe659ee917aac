/*
 * large_object_diff.c
 *		Finding the large objects that differ, and replacing them.
 *
 * Both ends describe theirs with one query, a batch at a time and in the order of their OIDs.  A
 * page of zeros counts as no page, since a hole reads the same.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "store/catalog.h"
#include "sync/rows/large_objects.h"
#include "util/query_row.h"
#include "util/steps.h"
#include "verify/large_object_diff.h"

#define OBJECTS_PER_BATCH 500

#define STATE_QUERY                                                                                  \
	"SELECT oid, concat_ws(', ', %s, %s, 'comment ' || (SELECT quote_literal(description)"           \
	" FROM pg_description WHERE objoid = m.oid AND classoid = 'pg_largeobject'::regclass)) AS state" \
	" FROM pg_largeobject_metadata m WHERE oid > '%u'::oid ORDER BY oid LIMIT %d"
#define CONTENTS                                                                                              \
	"(SELECT format('%s bytes with hash %s', coalesce(max(length(data) +"                                     \
	" pageno::int8 * current_setting('block_size')::int / 4), 0), to_hex((coalesce(sum(('x' ||"               \
	" left(encode(sha256(int4send(pageno) || rtrim(data, decode('00', 'hex'))), 'hex'), 15))::bit(60)::int8)" \
	" FILTER (WHERE rtrim(data, decode('00', 'hex')) <> ''), 0) % (1::int8 << 60))::int8))"                   \
	" FROM pg_largeobject WHERE loid = m.oid)"
#define CHANGED_SINCE                                                                              \
	"(SELECT 'changed' FROM pg_largeobject WHERE loid = m.oid AND age(xmin) <= age(%s::xid) LIMIT 1)"
#define RIGHTS                                                                                                 \
	"'owner ' || lomowner::regrole, 'granted ' || (SELECT string_agg(DISTINCT concat(privilege_type, ' to ',"  \
	" CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN is_grantable THEN '*' END)" \
	" COLLATE \"C\", ' and ') FROM aclexplode(lomacl) WHERE grantee <> lomowner)"

/* One end's objects. */
typedef struct Cursor
{
	Source *source; /* NULL for this end */
	const char *contents;
	const char *rights;
	MemoryContext context;
	List *rows;
	int next;
	Oid latest;
	bool is_drained;
} Cursor;

typedef struct ObjectDiff
{
	Inquiry *inquiry;
	Cursor there;
	Cursor here;
	int64 page_size;

	/* The object in hand.  An end that lacks it has NULL. */
	Oid id;
	const char *source_state;
	const char *target_state;
} ObjectDiff;

/* NULL after the last. */
static const QueryRow *
peek(Cursor *cursor)
{
	if (cursor->next == list_length(cursor->rows) && !cursor->is_drained)
	{
		MemoryContext caller = MemoryContextSwitchTo(cursor->context);
		const char *sql;

		MemoryContextReset(cursor->context);
		sql = psprintf(STATE_QUERY, cursor->contents, cursor->rights, cursor->latest,
					   OBJECTS_PER_BATCH);
		cursor->rows = cursor->source ? source_query_patiently(cursor->source, sql)
									  : catalog_query(sql, 0, NULL);
		cursor->next = 0;
		cursor->is_drained = list_length(cursor->rows) < OBJECTS_PER_BATCH;
		if (cursor->source)
			source_execute(cursor->source, "ROLLBACK TO unlocked");
		MemoryContextSwitchTo(caller);
	}
	return cursor->next < list_length(cursor->rows) ? list_nth(cursor->rows, cursor->next) : NULL;
}

static const char *
take(Cursor *cursor, const QueryRow *row, Oid id)
{
	if (row == NULL || column_oid(row, "oid") != id)
		return NULL;
	cursor->next++;
	cursor->latest = id;
	return column_text(row, "state");
}

static bool
next_difference(ObjectDiff *diff)
{
	do
	{
		const QueryRow *there = peek(&diff->there);
		const QueryRow *here = peek(&diff->here);

		if (there == NULL && here == NULL)
			return false;
		diff->id = Min(there ? column_oid(there, "oid") : PG_UINT32_MAX,
					   here ? column_oid(here, "oid") : PG_UINT32_MAX);
		diff->source_state = take(&diff->there, there, diff->id);
		diff->target_state = take(&diff->here, here, diff->id);
		inquiry_hook(diff->inquiry).call(diff->inquiry);
	} while (same_name(diff->source_state, diff->target_state));
	return true;
}

/* Under run_as that role owns them all. */
static void
begin(ObjectDiff *diff, Inquiry *inquiry, const char *since)
{
	Source *source = inquiry->reader;
	bool has_any = source_query(source, "SELECT FROM pg_largeobject_metadata LIMIT 1") != NIL;
	bool is_taken = large_objects_are_taken(inquiry->applier, source);
	Cursor here = {.contents = since ? "NULL" : CONTENTS,
				   .rights = OidIsValid(inquiry->applier->run_as) ? "NULL" : RIGHTS,
				   .is_drained = !is_taken};

	*diff = (ObjectDiff){inquiry, here, here,
						 pg_strtoint32(single_value(source_query(source, "SHOW block_size"))) / 4};
	diff->there.source = source;
	diff->there.is_drained |= !has_any;
	if (since)
		diff->there.contents = psprintf(CHANGED_SINCE, quote_literal_cstr(since));
	diff->there.context =
		AllocSetContextCreate(CurrentMemoryContext, "there", ALLOCSET_DEFAULT_SIZES);
	diff->here.context =
		AllocSetContextCreate(CurrentMemoryContext, "here", ALLOCSET_DEFAULT_SIZES);
	large_objects_prepare(source);
}

List *
large_objects_report(Inquiry *inquiry, const char *keeps_extra)
{
	const char *object = LARGE_OBJECTS_NAME;
	List *findings = NIL;
	int64 unlisted = 0;
	int64 unjudged = 0;
	ObjectDiff diff;

	begin(&diff, inquiry, NULL);
	while (next_difference(&diff))
	{
		if (diff.source_state == NULL && keeps_extra)
			unjudged++;
		else if (list_length(findings) == MOST_LISTED)
			unlisted++;
		else
			findings = lappend(
				findings, finding_create(FOUND_LARGE_OBJECT, object, psprintf("%u", diff.id),
										 finding_both_sides(diff.source_state, diff.target_state)));
	}
	if (unlisted > 0)
	{
		findings =
			lappend(findings, finding_create(FOUND_MORE, object, NULL,
											 psprintf("not listed: " INT64_FORMAT, unlisted)));
		((Finding *) llast(findings))->count = unlisted;
	}
	if (unjudged > 0)
		findings = lappend(
			findings,
			finding_create(
				FOUND_UNJUDGED, object, NULL,
				psprintf(
					"large objects that only the target has, and may rightly, since %s: " INT64_FORMAT,
					keeps_extra, unjudged)));
	source_execute(inquiry->reader, "ROLLBACK TO large_objects");
	return findings;
}

typedef struct Mending
{
	Inquiry *inquiry;
	bool keeps_extra;
	const char *since;
	const char *mark;
	ObjectDiff diff;
	bool is_done;
} Mending;

/* Each that is replaced stays locked until the commit. */
static void
mend_some(const void *argument)
{
	Mending *mending = unconstify(Mending *, (const Mending *) argument);
	Inquiry *inquiry = mending->inquiry;
	ObjectDiff *diff = &mending->diff;

	PushActiveSnapshot(GetTransactionSnapshot());
	if (mending->mark == NULL)
	{
		inquiry_read_now(inquiry);
		mending->mark = single_value(
			source_query(inquiry->reader, "SELECT pg_snapshot_xmin(pg_current_snapshot())::xid"));
		begin(diff, inquiry, mending->since);
	}
	for (int i = 0; i < OBJECTS_PER_BATCH && !(mending->is_done = !next_difference(diff)); i++)
		if (diff->source_state != NULL || !mending->keeps_extra)
			large_object_replace(inquiry->applier, inquiry->reader, diff->id, diff->page_size);
	PopActiveSnapshot();
}

const char *
large_objects_mend(Inquiry *inquiry, bool keeps_extra, const char *since)
{
	Mending mending = {inquiry, keeps_extra, since};

	inquiry_show(inquiry, "copying large objects", NULL);
	while (!mending.is_done)
		step_run(mend_some, &mending);
	return mending.mark;
}
