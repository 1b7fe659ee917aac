/*
 * large_objects.c
 *		Copying the source's large objects, at the end of an initial load.
 *
 * The stream does not carry them, so they are taken as late as can be.  They are read from the
 * catalogs as from tables, since pg_read_all_data gives no right to open one.  Each query is short,
 * and its locks are given back at once by a rollback to a savepoint.
 *
 * They come in the order of their OIDs.  Each commit holds whole objects and a mark with the last
 * OID, after which an interrupted copy goes on.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_largeobject.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "mapping/judge.h"
#include "remote/ask.h"
#include "remote/connection.h"
#include "store/copy_state.h"
#include "sync/job/progress.h"
#include "sync/rows/large_object_write.h"
#include "sync/rows/large_objects.h"

#define OBJECTS_PER_BATCH 500
#define PAGES_PER_READ 1024
#define BYTES_PER_COMMIT (64 * 1024 * 1024)

typedef struct SourcePage
{
	Oid object;
	int32 number;
	int length;
	char *data;
} SourcePage;

/* The pages of a batch of objects, in order. */
typedef struct PageReader
{
	Source *source;
	MemoryContext context;
	Oid last_object;
	SourcePage latest; /* that was read; the next read starts after it */
	SourcePage *pages;
	int count;
	int next;
	bool is_drained;
} PageReader;

typedef struct Transfer
{
	LoadJob *job;
	int64 page_size; /* on the source */
	Oid latest;		 /* that was copied */
	int64 bytes_committed;
	Progress progress;
	TimestampTz started_at;
} Transfer;

/*
 * No statement on a large object passes any rules, so they are asked about the creation of other
 * things of scope OTHER.  There are two, lest an exclusion of one's type decide.
 */
static const char *const stand_ins[] = {
	"CREATE ACCESS METHOD large_object TYPE TABLE HANDLER pg_catalog.heap_tableam_handler",
	"CREATE TRANSFORM FOR pg_catalog.oid LANGUAGE sql (TO SQL WITH FUNCTION pg_catalog.oidrecv)"};

static bool
extract_offers(Source *source, const char *extract)
{
	StringInfoData requests;

	initStringInfo(&requests);
	for (size_t i = 0; i < lengthof(stand_ins); i++)
		wire_put_load_request(&requests, &(LoadRequest){.text = stand_ins[i]});
	foreach_ptr (const WireReader, answer,
				 ask_source(source, "source_judge", extract, ask_bytes(&requests)))
		if (answer != NULL)
			return true;
	return false;
}

/* Here the stand-in can be given the true type, so a clause may name that. */
static bool
replicat_takes(const RuleSet *rules)
{
	DdlStatement *statement = ddl_describe(stand_ins[0], ddl_parse(stand_ins[0]));
	DdlObject *object = linitial(statement->objects);

	object->objtype = "LARGE OBJECT";
	return verdict_passes(rules_filter(rules, statement));
}

static bool
source_has_any(Source *source)
{
	return source_query(source, "SELECT oid FROM pg_largeobject_metadata LIMIT 1") != NIL;
}

static void
require_readable(Source *source)
{
	const char *login = single_value(source_query(
		source, "SELECT quote_ident(current_user)"
				" WHERE NOT has_table_privilege('pg_catalog.pg_largeobject', 'SELECT')"));

	if (login != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("login %s may not read the large objects on the source", login),
				errhint("On the source, run GRANT pg_read_all_data TO %s, or leave scope OTHER out "
						"of the extract's DDL parameter.",
						login));
}

void
large_objects_check(Source *source, const char *extract)
{
	if (source_has_any(source) && extract_offers(source, extract))
		require_readable(source);
}

bool
large_objects_are_taken(const Applier *applier, Source *source)
{
	if (!replicat_takes(applier->rules) || !extract_offers(source, applier->link.replicat->extract))
		return false;
	if (source_has_any(source))
		require_readable(source);
	return true;
}

void
large_objects_prepare(Source *source)
{
	/* Whatever the statistics say, only an index keeps each query short. */
	source_execute(source, "SAVEPOINT large_objects; SET LOCAL enable_indexscan = on;"
						   " SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;"
						   " SET LOCAL enable_sort = off; SET LOCAL jit = off; SAVEPOINT unlocked");
}

static void
unlock(Source *source)
{
	source_execute(source, "ROLLBACK TO unlocked");
}

static uint32
binary_number(const PGresult *result, int row, int column)
{
	uint32 number;

	if (PQgetlength(result, row, column) != sizeof(number))
		wire_corrupt("a large object's page is not numbered");
	memcpy(&number, PQgetvalue(result, row, column), sizeof(number));
	return pg_ntoh32(number);
}

static void
read_pages(PageReader *reader)
{
	Connection *connection = reader->source->connection;
	MemoryContext caller = MemoryContextSwitchTo(reader->context);
	const PGresult *result;

	MemoryContextReset(reader->context);
	connection_start(connection,
					 psprintf("SELECT loid, pageno, data FROM pg_largeobject"
							  " WHERE (loid, pageno) > ('%u'::oid, %d) AND loid <= '%u'::oid"
							  " ORDER BY loid, pageno LIMIT %d",
							  reader->latest.object, reader->latest.number, reader->last_object,
							  PAGES_PER_READ),
					 true);
	result = connection_finish(connection, CONNECTION_WAIT_FOREVER);
	reader->count = PQntuples(result);
	reader->next = 0;
	reader->is_drained = reader->count < PAGES_PER_READ;
	reader->pages = palloc(reader->count * sizeof(SourcePage));
	for (int i = 0; i < reader->count; i++)
	{
		int length = PQgetlength(result, i, 2);

		reader->latest = reader->pages[i] =
			(SourcePage){binary_number(result, i, 0), (int32) binary_number(result, i, 1), length,
						 memcpy(palloc(length), PQgetvalue(result, i, 2), length)};
	}
	unlock(reader->source);
	MemoryContextSwitchTo(caller);
}

/* NULL after the object's last page.  Pages that belong to no object are passed over. */
static const SourcePage *
next_page(PageReader *reader, Oid object)
{
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		if (reader->next == reader->count && !reader->is_drained)
			read_pages(reader);
		if (reader->next == reader->count || reader->pages[reader->next].object > object)
			return NULL;
		if (reader->pages[reader->next++].object == object)
			return &reader->pages[reader->next - 1];
	}
}

/* Of LargeObject.  Roles are named as the snapshot has them, and so as the target does by now. */
static List *
read_batch(Source *source, Oid after, int most)
{
	List *rows = source_query(
		source,
		psprintf("SELECT m.oid, lomacl IS NOT NULL AS has_acl, privilege_type, is_grantable,"
				 " (SELECT rolname FROM pg_roles WHERE oid = lomowner) AS owner,"
				 " (SELECT rolname FROM pg_roles WHERE oid = a.grantor) AS grantor,"
				 " (SELECT rolname FROM pg_roles WHERE oid = a.grantee) AS grantee,"
				 " (SELECT description FROM pg_description WHERE objoid = m.oid"
				 "  AND classoid = 'pg_catalog.pg_largeobject'::regclass) AS comment"
				 " FROM (SELECT oid, lomowner, lomacl FROM pg_largeobject_metadata"
				 "       WHERE oid > '%u'::oid ORDER BY oid LIMIT %d) m"
				 " LEFT JOIN LATERAL aclexplode(lomacl) WITH ORDINALITY a ON true"
				 " ORDER BY m.oid, ordinality",
				 after, most));
	List *objects = NIL;
	LargeObject *object = NULL;

	unlock(source);
	foreach_ptr (const QueryRow, row, rows)
	{
		const char *privilege = column_text(row, "privilege_type");
		LargeObjectGrant *grant;

		if (object == NULL || object->id != column_oid(row, "oid"))
		{
			object = palloc(sizeof(LargeObject));
			*object = (LargeObject){.id = column_oid(row, "oid"),
									.owner = column_text(row, "owner"),
									.comment = column_text(row, "comment"),
									.has_acl = column_is_true(row, "has_acl")};
			objects = lappend(objects, object);
		}
		if (privilege == NULL)
			continue;
		grant = palloc(sizeof(LargeObjectGrant));
		*grant = (LargeObjectGrant){column_text(row, "grantor"), column_text(row, "grantee"),
									privilege, column_is_true(row, "is_grantable")};
		object->grants = lappend(object->grants, grant);
	}
	return objects;
}

static void
show(Transfer *transfer, const char *state)
{
	Progress *progress = &transfer->progress;
	long elapsed = TimestampDifferenceMilliseconds(transfer->started_at, GetCurrentTimestamp());

	if (progress->bytes > 0)
		progress->bytes_per_second = progress->bytes * 1000 / Max(elapsed, 1);
	progress_write(transfer->job->applier->name, (QualifiedName){"pg_catalog", "pg_largeobject"},
				   state, progress);
}

static void
commit_objects(Transfer *transfer)
{
	const char *process = transfer->job->applier->name;

	marks_clear(process, MARK_LARGE_OBJECTS);
	mark_add(process, MARK_LARGE_OBJECTS, transfer->latest);
	show(transfer, "copying");
	job_commit(transfer->job);
	transfer->bytes_committed = transfer->progress.bytes;
}

static void
copy_object(const Applier *applier, Transfer *transfer, const LargeObject *object,
			PageReader *reader, MemoryContext scratch)
{
	const SourcePage *page;
	int descriptor;

	MemoryContextSwitchTo(scratch);
	PushActiveSnapshot(GetTransactionSnapshot());
	descriptor = large_object_create(applier, object);
	while ((page = next_page(reader, object->id)) != NULL)
	{
		large_object_write(descriptor, page->number * transfer->page_size, page->data,
						   page->length);
		transfer->progress.bytes += page->length;
		MemoryContextReset(scratch);
	}
	large_object_close(descriptor);
	PopActiveSnapshot();
	MemoryContextReset(scratch);
	transfer->latest = object->id;
	transfer->progress.rows++;
}

/* Returns whether there may be more. */
static bool
copy_batch(Transfer *transfer)
{
	LoadJob *job = transfer->job;
	MemoryContext batch =
		AllocSetContextCreate(job->context, "large objects", ALLOCSET_DEFAULT_SIZES);
	MemoryContext scratch = AllocSetContextCreate(batch, "large object", ALLOCSET_DEFAULT_SIZES);
	PageReader reader = {.source = job->source,
						 .context = AllocSetContextCreate(batch, "pages", ALLOCSET_DEFAULT_SIZES),
						 .latest = {transfer->latest, PG_INT32_MAX}};
	List *objects;
	bool is_full;

	MemoryContextSwitchTo(batch);
	objects = read_batch(job->source, transfer->latest, OBJECTS_PER_BATCH);
	is_full = list_length(objects) == OBJECTS_PER_BATCH;
	if (objects != NIL)
		reader.last_object = ((const LargeObject *) llast(objects))->id;
	foreach_ptr (const LargeObject, object, objects)
	{
		if (!IsTransactionState())
			job_begin_applying(job);
		copy_object(job->applier, transfer, object, &reader, scratch);
		if (object->id == reader.last_object ||
			transfer->progress.bytes - transfer->bytes_committed >= BYTES_PER_COMMIT)
			commit_objects(transfer);
	}
	MemoryContextSwitchTo(job->context);
	MemoryContextDelete(batch);
	return is_full;
}

/* Returns false if there is nothing to copy. */
static bool
begin_transfer(Transfer *transfer)
{
	LoadJob *job = transfer->job;
	Applier *applier = job->applier;
	List *marks = marks_read(applier->name, MARK_LARGE_OBJECTS);
	const QueryRow *row;

	if (!source_has_any(job->source) || !large_objects_are_taken(applier, job->source))
		return false;
	transfer->latest = marks != NIL ? linitial_oid(marks) : InvalidOid;
	row = first_row(source_query(
		job->source,
		psprintf("SELECT count(*) AS total, count(*) FILTER (WHERE oid <= '%u'::oid) AS copied,"
				 " current_setting('block_size')::int / 4 AS page_size"
				 " FROM pg_largeobject_metadata",
				 transfer->latest)));
	transfer->page_size = strtoi64(column_text(row, "page_size"), NULL, 10);
	transfer->progress = (Progress){strtoi64(column_text(row, "copied"), NULL, 10),
									strtoi64(column_text(row, "total"), NULL, 10), 0, -1, -1};

	/* Nothing else replaces the "copied" of an earlier attempt. */
	show(transfer, "waiting");
	show(transfer, "copying");
	return true;
}

void
large_objects_copy(LoadJob *job)
{
	Transfer transfer = {.job = job, .started_at = GetCurrentTimestamp()};
	bool is_wanted;

	connection_set_hook(job->source->connection, watch_hook(job->watch));

	large_objects_prepare(job->source);
	job_begin_reading(job);
	is_wanted = begin_transfer(&transfer);
	unlock(job->source);
	job_commit(job);
	if (is_wanted)
	{
		while (copy_batch(&transfer))
			continue;
		job_begin_reading(job);
		show(&transfer, "copied");
		job_commit(job);
	}
	source_execute(job->source, "ROLLBACK TO large_objects; RELEASE large_objects");
}

void
large_object_replace(const Applier *applier, Source *source, Oid id, int64 page_size)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "large object", ALLOCSET_DEFAULT_SIZES);
	PageReader reader = {.source = source,
						 .context = AllocSetContextCreate(context, "pages", ALLOCSET_DEFAULT_SIZES),
						 .last_object = id,
						 .latest = {id, -1}};

	MemoryContextSwitchTo(context);
	if (LargeObjectExists(id))
		large_object_remove(applier, id);
	foreach_ptr (const LargeObject, object, read_batch(source, id - 1, 1))
		if (object->id == id)
			copy_object(applier, &(Transfer){.page_size = page_size}, object, &reader,
						AllocSetContextCreate(context, "page", ALLOCSET_DEFAULT_SIZES));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
