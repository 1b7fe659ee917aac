/*
 * fetch.c
 *		Getting the statements of a load from the source.
 *
 * pg_dump writes most of them.  The source lists those that pg_dump leaves out or is not shown.
 * Either way they pass the extract's rules there, and come back as the records of a stream.
 *
 * DDL on the source can make any step fail, in ways that cannot be told from a lasting fault.  So
 * an error is a passing one if the source's catalogs have changed since the snapshot.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/memutils.h"

#include "ddl/tokens.h"
#include "remote/ask.h"
#include "remote/connection.h"
#include "store/catalog.h"
#include "sync/job/source_defaults.h"
#include "sync/schema/definitions.h"
#include "sync/schema/omissions.h"
#include "sync/schema/pg_dump.h"
#include "sync/schema/script.h"
#include "util/subtransaction.h"

/* pg_dump's exit status does not tell a lost connection from a lasting fault. */
#define DUMP_ATTEMPTS 3

/* Of pg_dump's command line.  The unwanted relations that do not fit are read for nothing. */
#define EXCLUSION_BYTES 100000

/* Of the statements that are judged by one call. */
#define BATCH_SIZE 1000

typedef struct Fetch
{
	LoadJob *job;
	List *(*read)(struct Fetch *fetch); /* returns the definitions */
	List *names;						/* of QualifiedName: the tables of a reload */
	SourceDefaults defaults;
	List *incomplete;	   /* see omissions_find_tables() */
	List *rival_keys;	   /* see omissions_find_keys() */
	List *script_settings; /* of the latest statement */
	List *settings;		   /* those, with the defaults */
} Fetch;

static int failed_dumps = 0;

static List *
dump(const Fetch *fetch, List *options)
{
	LoadJob *job = fetch->job;
	Dump result = pg_dump_run(job->source, job->snapshot, options, job->watch);
	List *statements;

	if (result.error)
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg("pg_dump could not read the source's definitions: %s", result.error),
				errhint("The login needs pg_read_all_data, and an ordinary connection besides the "
						"one for replication."));
	statements = script_read(result.script, job->source->server_version);
	pfree(result.script);
	return omissions_mend_defaults(job->source, statements);
}

static DefinitionStage
stage_of(const Node *tree)
{
	ObjectType type = OBJECT_TABLE;

	if (tree == NULL)
		return STAGE_ANY;
	if (IsA(tree, CreateEventTrigStmt))
		return STAGE_EVENT_TRIGGER;
	if (IsA(tree, GrantStmt))
		type = ((const GrantStmt *) tree)->objtype;
	else if (IsA(tree, AlterOwnerStmt))
		type = ((const AlterOwnerStmt *) tree)->objectType;
	return type == OBJECT_SCHEMA || type == OBJECT_DATABASE || IsA(tree, CreateSchemaStmt) ||
				   IsA(tree, CreateExtensionStmt)
			   ? STAGE_GROUND
			   : STAGE_ANY;
}

/* A Definition in the job's context. */
static Definition *
keep_answer(const Fetch *fetch, const WireReader *answer, List *settings)
{
	size_t length = answer->end - answer->next;
	Definition *definition = MemoryContextAlloc(fetch->job->context, sizeof(Definition) + length);
	char *bytes = memcpy(definition + 1, answer->next, length);
	WireReader in = *answer;

	*definition = (Definition){.encoded = {bytes, bytes + length, answer->encoding},
							   .settings = settings,
							   .stage = STAGE_ANY,
							   .unfiltered = wire_get_load_record(&in)->record->unfiltered};
	return definition;
}

static List *
fetch_listed(const Fetch *fetch, const char *part, List *settings)
{
	List *answers = job_ask(fetch->job, "source_listed", quote_literal_cstr(part));
	List *definitions = NIL;

	foreach_ptr (WireReader, answer, answers)
		if (answer)
			definitions = lappend(definitions, keep_answer(fetch, answer, settings));
	return definitions;
}

/*
 * pg_dump asks for the target's default version of an extension.  That is right for one that has
 * the source's default, as in the stream; one that was held back has updates still to come.
 */
static const char *
with_version(const Fetch *fetch, const ScriptStatement *statement, const Node *tree)
{
	const char *args[] = {((const CreateExtensionStmt *) tree)->extname, NULL};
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
is_unfiltered(const Fetch *fetch, const ScriptStatement *statement, const Node *tree)
{
	return statement->owns_previous ||
		   (fetch->job->reloads && tree &&
			(IsA(tree, CreateStmt) || IsA(tree, AlterTableStmt) || IsA(tree, IndexStmt) ||
			 IsA(tree, CreateSeqStmt) || IsA(tree, AlterSeqStmt)));
}

static char *
encode_requests(const Fetch *fetch, List *statements, List *trees)
{
	StringInfoData requests;

	initStringInfo(&requests);
	foreach_ptr (const ScriptStatement, statement, statements)
	{
		const Node *tree = list_nth(trees, foreach_current_index(statement));
		LoadRequest request = {statement->text, statement->role,
							   is_unfiltered(fetch, statement, tree)};

		if (tree && IsA(tree, CreateExtensionStmt))
			request.text = with_version(fetch, statement, tree);
		wire_put_load_request(&requests, &request);
	}
	return ask_bytes(&requests);
}

static List *
settings_of(Fetch *fetch, const ScriptStatement *statement)
{
	if (statement->settings != fetch->script_settings)
	{
		MemoryContext caller = MemoryContextSwitchTo(fetch->job->context);

		fetch->script_settings = statement->settings;
		fetch->settings = source_defaults_over(fetch->defaults.for_dump, statement->settings);
		MemoryContextSwitchTo(caller);
	}
	return fetch->settings;
}

static List *
judge_batch(Fetch *fetch, List *statements)
{
	List *trees = NIL;
	List *answers;
	List *definitions = NIL;
	bool previous_passed = false;
	ListCell *asked;
	ListCell *parsed;
	ListCell *answered;

	foreach_ptr (const ScriptStatement, statement, statements)
		trees = lappend(trees, ddl_try_parse(statement->text));
	answers = job_ask(fetch->job, "source_judge", encode_requests(fetch, statements, trees));
	forthree(asked, statements, parsed, trees, answered, answers)
	{
		const ScriptStatement *statement = lfirst(asked);
		Definition *definition;
		MemoryContext caller;

		previous_passed = lfirst(answered) && (previous_passed || !statement->owns_previous);
		if (!previous_passed)
			continue;
		omissions_refuse(fetch->incomplete, lfirst(parsed));
		definition = keep_answer(fetch, lfirst(answered), settings_of(fetch, statement));
		definition->unfiltered = is_unfiltered(fetch, statement, lfirst(parsed));
		caller = MemoryContextSwitchTo(fetch->job->context);
		definition->key_indexes =
			omissions_key_index(fetch->rival_keys, fetch->job->source, lfirst(parsed));
		MemoryContextSwitchTo(caller);
		definition->owns_previous = statement->owns_previous;
		definition->stage = statement->owns_previous ? ((Definition *) llast(definitions))->stage
													 : stage_of(lfirst(parsed));
		definitions = lappend(definitions, definition);
	}
	return definitions;
}

/* A batch never ends between a creation and its owner. */
static List *
judge_on_source(Fetch *fetch, List *statements)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "batch", ALLOCSET_DEFAULT_SIZES);
	List *definitions = NIL;

	for (int next = 0; next < list_length(statements);)
	{
		List *batch = NIL;

		MemoryContextSwitchTo(context);
		while (next < list_length(statements) &&
			   (list_length(batch) < BATCH_SIZE ||
				((ScriptStatement *) list_nth(statements, next))->owns_previous))
			batch = lappend(batch, list_nth(statements, next++));
		batch = judge_batch(fetch, batch);

		/* The connection's hook is called only during a long wait. */
		watch_look(fetch->job->watch);
		MemoryContextSwitchTo(caller);
		definitions = list_concat(definitions, batch);
		MemoryContextReset(context);
	}
	MemoryContextDelete(context);
	return definitions;
}

static List *
fetch_dumped(Fetch *fetch, List *options)
{
	fetch->incomplete = omissions_find_tables(fetch->job->source);
	fetch->rival_keys = omissions_find_keys(fetch->job->source);
	return judge_on_source(fetch, dump(fetch, options));
}

/*
 * pg_dump writes a partition whose detach is pending as an attached one, with its CHECK constraint.
 * These must come after its indexes are attached.  A reload takes those of its own tables.
 */
static List *
fetch_pending_detaches(Fetch *fetch)
{
	List *rows = source_query(
		fetch->job->source,
		"SELECT format('ALTER TABLE %I.%I DETACH PARTITION %I.%I CONCURRENTLY',"
		" pn.nspname, p.relname, n.nspname, c.relname) AS text, n.nspname, c.relname"
		" FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid JOIN pg_class p ON p.oid = inhparent"
		" JOIN pg_namespace n ON n.oid = c.relnamespace"
		" JOIN pg_namespace pn ON pn.oid = p.relnamespace WHERE inhdetachpending");
	List *statements = NIL;
	List *definitions;

	foreach_ptr (const QueryRow, row, rows)
	{
		QualifiedName partition = {column_text(row, "nspname"), column_text(row, "relname")};
		bool is_wanted = !fetch->job->reloads;

		foreach_ptr (const QualifiedName, name, fetch->names)
			is_wanted |= same_qualified_name(*name, partition);
		if (is_wanted)
			statements = lappend(statements, script_statement(column_text(row, "text")));
	}
	definitions = judge_on_source(fetch, statements);
	foreach_ptr (Definition, definition, definitions)
		definition->begins_detach = true;
	return definitions;
}

static List *
exclude_unwanted(LoadJob *job)
{
	List *answers =
		source_catalog_is_current(job->source) ? job_ask(job, "source_unwanted", NULL) : NIL;
	List *options = NIL;
	size_t bytes = 0;

	foreach_ptr (WireReader, answer, answers)
	{
		char *option = psprintf("--exclude-table=%s", wire_get_string(answer));

		if (bytes + strlen(option) > EXCLUSION_BYTES)
			continue;
		bytes += strlen(option);
		options = lappend(options, option);
	}
	return options;
}

static List *
read_all(Fetch *fetch)
{
	/* --create adds the database's own owner, grants, comment and settings. */
	List *dumped = fetch_dumped(fetch, lcons("--create", exclude_unwanted(fetch->job)));
	List *definitions = fetch_listed(fetch, "first", script_settings());
	List *middle = NIL;
	List *last = NIL;

	foreach_ptr (Definition, definition, dumped)
	{
		if (definition->stage == STAGE_GROUND)
			definitions = lappend(definitions, definition);
		else if (definition->stage == STAGE_EVENT_TRIGGER || last != NIL)
			last = lappend(last, definition);
		else
			middle = lappend(middle, definition);
	}
	definitions = list_concat(definitions, middle);
	definitions = list_concat(definitions, fetch_listed(fetch, "user mappings", script_settings()));
	definitions = list_concat(definitions, fetch_pending_detaches(fetch));
	return list_concat(definitions, last);
}

static List *
read_refreshes(Fetch *fetch)
{
	return fetch_listed(fetch, "refresh",
						source_defaults_over(fetch->defaults.for_refresh, script_settings()));
}

static List *
read_tables(Fetch *fetch)
{
	Source *source = fetch->job->source;
	List *options = NIL;
	List *definitions;

	foreach_ptr (const QualifiedName, name, fetch->names)
		options = lappend(options, psprintf("--table=%s.%s", quote_always(name->schema),
											quote_always(name->name)));
	definitions = fetch_dumped(fetch, options);
	definitions = list_concat(
		definitions, judge_on_source(fetch, script_read(omissions_statistics(source, fetch->names),
														source->server_version)));
	return list_concat(definitions, fetch_pending_detaches(fetch));
}

static void
try_fetching(const void *argument)
{
	Fetch fetch = *(const Fetch *) argument;

	fetch.defaults = source_defaults_fetch(fetch.job->source);
	fetch.job->definitions = fetch.read(&fetch);
}

static void
try_verifying(const void *argument)
{
	job_verify_unchanged(((const Fetch *) argument)->job);
}

/* The source's transaction goes on for hours, so a savepoint gives back the locks that it takes. */
static void
run(const Fetch *fetch)
{
	Source *source = fetch->job->source;
	ErrorData *error;
	ErrorData *drift;

	connection_set_hook(source->connection, watch_hook(fetch->job->watch));
	source_execute(source, "SAVEPOINT definitions");
	error = subtransaction_try(try_fetching, fetch);
	if (error && error_is_passing(error->sqlerrcode))
		ReThrowError(error);
	source_execute(source, "ROLLBACK TO definitions; RELEASE definitions");
	connection_set_hook(source->connection, (WaitHook){0});
	if (error == NULL)
	{
		failed_dumps = 0;
		return;
	}
	drift = subtransaction_try(try_verifying, fetch);
	if (drift && error_is_passing(drift->sqlerrcode))
	{
		drift->detail = psprintf("That may be the cause of this error: %s", error->message);
		ReThrowError(drift);
	}
	if (error->sqlerrcode == ERRCODE_EXTERNAL_ROUTINE_EXCEPTION && ++failed_dumps < DUMP_ATTEMPTS)
		error->sqlerrcode = ERRCODE_CONNECTION_FAILURE;
	ReThrowError(error);
}

void
definitions_fetch_all(LoadJob *job)
{
	run(&(Fetch){job, read_all});
}

void
definitions_fetch_refreshes(LoadJob *job)
{
	run(&(Fetch){job, read_refreshes});
}

void
definitions_fetch_tables(LoadJob *job, List *names)
{
	run(&(Fetch){job, read_tables, names});
}
