/*
 * fetch.c
 *		Getting the statements of a load from the source.
 *
 * pg_dump writes most of them.  The source lists those that pg_dump leaves out or is not shown.
 * Either way they pass the extract's rules there, and come back as the records of a stream.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "ddl/tokens.h"
#include "store/catalog.h"
#include "sync/schema/definitions.h"
#include "sync/schema/pg_dump.h"
#include "sync/schema/script.h"
#include "sync/job/source_defaults.h"

/* pg_dump's exit status does not tell a lost connection from a lasting fault. */
#define DUMP_ATTEMPTS 3

typedef struct Fetch
{
	LoadJob *job;
	SourceDefaults defaults;
} Fetch;

static int failed_dumps = 0;

static Fetch
begin_fetch(LoadJob *job)
{
	return (Fetch){job, source_defaults_fetch(job->source)};
}

static List *
dump(const Fetch *fetch, List *options)
{
	LoadJob *job = fetch->job;
	Dump result = pg_dump_run(job->source, job->snapshot, options);

	if (result.error)
	{
		job_verify_snapshot(job);
		ereport(ERROR,
				errcode(++failed_dumps < DUMP_ATTEMPTS ? ERRCODE_CONNECTION_FAILURE
													   : ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg("pg_dump could not read the source's definitions: %s", result.error),
				errhint("The login needs pg_read_all_data, and an ordinary connection besides the "
						"one for replication."));
	}
	return script_read(result.script, job->source->server_version);
}

static Definition *
read_definition(WireReader *answer)
{
	Definition *definition = palloc0(sizeof(Definition));
	DdlRecord *record;

	definition->source = *wire_get_load_record(answer);
	record = definition->source.record;
	record->settings = script_settings();
	definition->tree = ddl_try_parse(record->statement.text);
	return definition;
}

static List *
fetch_listed(const Fetch *fetch, const char *part)
{
	List *answers = job_ask(fetch->job, "source_listed", quote_literal_cstr(part));
	List *definitions = NIL;

	foreach_ptr (WireReader, answer, answers)
		if (answer)
			definitions = lappend(definitions, read_definition(answer));
	return definitions;
}

static List *
fetch_refreshes(const Fetch *fetch)
{
	List *definitions = fetch_listed(fetch, "refresh");

	foreach_ptr (Definition, definition, definitions)
	{
		DdlRecord *record = definition->source.record;

		record->settings = source_defaults_over(fetch->defaults.for_refresh, record->settings);
	}
	return definitions;
}

/*
 * pg_dump asks for the target's default version of an extension.  That is right for one that has
 * the source's default, as in the stream; one that was held back has updates still to come.
 */
static const char *
with_version(const Fetch *fetch, const ScriptStatement *statement)
{
	const char *args[] = {((const CreateExtensionStmt *) statement->tree)->extname, NULL};
	List *rows = source_query(fetch->job->source,
							  psprintf("SELECT installed_version FROM pg_available_extensions"
									   " WHERE name = %s AND installed_version <> default_version",
									   quote_literal_cstr(args[0])));

	args[1] = single_value(rows);
	if (catalog_query("SELECT FROM pg_available_extension_versions"
					  " WHERE name = $1 AND version = $2",
					  lengthof(args), args) == NIL)
		return statement->text;
	return psprintf("%s VERSION %s", statement->text, quote_literal_cstr(args[1]));
}

/* reload_table was asked for the table itself; the rules still judge its triggers and the like. */
static bool
is_unfiltered(const Fetch *fetch, const ScriptStatement *statement)
{
	const Node *tree = statement->tree;

	return statement->owns_previous ||
		   (fetch->job->reloads && tree &&
			(IsA(tree, CreateStmt) || IsA(tree, AlterTableStmt) || IsA(tree, IndexStmt) ||
			 IsA(tree, CreateSeqStmt) || IsA(tree, AlterSeqStmt)));
}

static char *
encode_requests(const Fetch *fetch, List *statements)
{
	StringInfoData requests;
	char *hex;

	initStringInfo(&requests);
	foreach_ptr (const ScriptStatement, statement, statements)
	{
		LoadRequest request = {statement->text, statement->role, is_unfiltered(fetch, statement)};

		if (statement->tree && IsA(statement->tree, CreateExtensionStmt))
			request.text = with_version(fetch, statement);
		wire_put_load_request(&requests, &request);
	}
	hex = palloc0(2 * (size_t) requests.len + 1);
	hex_encode(requests.data, requests.len, hex);
	return psprintf("decode('%s', 'hex')", hex);
}

static List *
judge_on_source(const Fetch *fetch, List *statements)
{
	List *answers = job_ask(fetch->job, "source_judge", encode_requests(fetch, statements));
	List *definitions = NIL;
	bool previous_passed = false;
	ListCell *asked;
	ListCell *answered;

	forboth (asked, statements, answered, answers)
	{
		const ScriptStatement *statement = lfirst(asked);
		Definition *definition;

		previous_passed = lfirst(answered) && (previous_passed || !statement->owns_previous);
		if (!previous_passed)
			continue;
		definition = read_definition(lfirst(answered));
		definition->source.record->settings =
			source_defaults_over(fetch->defaults.for_dump, statement->settings);
		definition->source.record->unfiltered = is_unfiltered(fetch, statement);
		definition->owns_previous = statement->owns_previous;
		if (statement->owns_previous)
		{
			LoadRecord *creation = &((Definition *) llast(definitions))->source;

			creation->owner = definition->source.owner;
			creation->owner_is_superuser = definition->source.owner_is_superuser;
		}
		definitions = lappend(definitions, definition);
	}
	return definitions;
}

static List *
fetch_dumped(const Fetch *fetch, List *options)
{
	List *definitions = judge_on_source(fetch, dump(fetch, options));

	failed_dumps = 0;
	return definitions;
}

/*
 * pg_dump writes a partition whose detach is pending as an attached one, with its CHECK constraint.
 * These must come after its indexes are attached.  condition is SQL that narrows pg_inherits.
 */
static List *
fetch_pending_detaches(const Fetch *fetch, const char *condition)
{
	List *rows =
		source_query(fetch->job->source,
					 psprintf("SELECT format('ALTER TABLE %%s DETACH PARTITION %%s CONCURRENTLY',"
							  " inhparent::regclass, inhrelid::regclass) AS text"
							  " FROM pg_inherits WHERE inhdetachpending AND %s",
							  condition));
	List *definitions;
	ListCell *cell;

	foreach (cell, rows)
	{
		ScriptStatement *statement = palloc0(sizeof(ScriptStatement));

		statement->text = column_text(lfirst(cell), "text");
		statement->tree = ddl_parse(statement->text);
		statement->settings = script_settings();
		lfirst(cell) = statement;
	}
	definitions = rows ? judge_on_source(fetch, rows) : NIL;
	foreach_ptr (Definition, definition, definitions)
		definition->source.record->begins_detach = true;
	return definitions;
}

/* Owners need their rights on the database and its schemas before anything runs as them. */
static bool
lays_ground(const Node *tree)
{
	if (IsA(tree, GrantStmt))
		return ((const GrantStmt *) tree)->objtype == OBJECT_SCHEMA ||
			   ((const GrantStmt *) tree)->objtype == OBJECT_DATABASE;
	if (IsA(tree, AlterOwnerStmt))
		return ((const AlterOwnerStmt *) tree)->objectType == OBJECT_SCHEMA ||
			   ((const AlterOwnerStmt *) tree)->objectType == OBJECT_DATABASE;
	return IsA(tree, CreateSchemaStmt) || IsA(tree, CreateExtensionStmt);
}

/* An event trigger must not see the load's own statements. */
static bool
is_event_trigger(const Node *tree)
{
	return IsA(tree, CreateEventTrigStmt);
}

/* Move those that a test picks, each with its owner, to the front; keep the order otherwise. */
static List *
move_forward(List *definitions, bool (*picks)(const Node *))
{
	List *front = NIL;
	List *back = NIL;
	bool picked = false;

	foreach_ptr (Definition, definition, definitions)
	{
		if (!definition->owns_previous)
			picked = definition->tree && picks(definition->tree);
		if (picked)
			front = lappend(front, definition);
		else
			back = lappend(back, definition);
	}
	return list_concat(front, back);
}

static List *
insert_before_first(List *definitions, bool (*picks)(const Node *), List *inserted)
{
	int at = 0;

	for (; at < list_length(definitions); at++)
	{
		const Node *tree = ((Definition *) list_nth(definitions, at))->tree;

		if (tree && picks(tree))
			break;
	}
	inserted = list_concat(inserted, list_copy_tail(definitions, at));
	return list_concat(list_truncate(definitions, at), inserted);
}

void
definitions_fetch_all(LoadJob *job)
{
	Fetch fetch = begin_fetch(job);

	/* --create adds the database's own owner, grants, comment and settings. */
	List *dumped = move_forward(fetch_dumped(&fetch, list_make1("--create")), lays_ground);

	job->definitions = insert_before_first(
		list_concat(fetch_listed(&fetch, "first"), dumped), is_event_trigger,
		list_concat(fetch_listed(&fetch, "user mappings"), fetch_pending_detaches(&fetch, "true")));
}

void
definitions_fetch_refreshes(LoadJob *job)
{
	Fetch fetch = begin_fetch(job);

	job->definitions = fetch_refreshes(&fetch);
}

void
definitions_fetch_tables(LoadJob *job, List *names)
{
	Fetch fetch = begin_fetch(job);
	List *options = NIL;
	const char *tables = "NULL";

	foreach_ptr (const QualifiedName, name, names)
	{
		options = lappend(options, psprintf("--table=%s.%s", quote_always(name->schema),
											quote_always(name->name)));
		tables = psprintf("%s, to_regclass(%s)", tables,
						  quote_literal_cstr(quote_qualified_identifier(name->schema, name->name)));
	}
	job->definitions = fetch_dumped(&fetch, options);
	job->definitions = list_concat(
		job->definitions, fetch_pending_detaches(&fetch, psprintf("inhrelid IN (%s)", tables)));
}
