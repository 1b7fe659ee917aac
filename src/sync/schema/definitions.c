/*
 * definitions.c
 *		Applying the statements of a load.
 *
 * Each goes through apply_record, as in the stream.  What is decided here is only whether it is
 * needed: its object may be there already, or the statement that it completes may not have run.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "apply/ddl/ddl_apply.h"
#include "ddl/clauses.h"
#include "ddl/tokens.h"
#include "store/catalog.h"
#include "sync/job/created.h"
#include "sync/schema/definitions.h"
#include "sync/schema/existing.h"
#include "sync/schema/owner_rights.h"

typedef struct Decoded
{
	LoadRecord source;
	const Node *tree; /* NULL if only a newer server can parse it */
	bool owns_previous;
} Decoded;

static LoadRecord *
read_record(const Definition *definition)
{
	WireReader in = definition->encoded;

	return wire_get_load_record(&in);
}

static Decoded
decode(List *definitions, int at)
{
	const Definition *stored = list_nth(definitions, at);
	const Definition *next =
		at + 1 < list_length(definitions) ? list_nth(definitions, at + 1) : NULL;
	Decoded decoded = {.source = *read_record(stored), .owns_previous = stored->owns_previous};
	DdlRecord *record = decoded.source.record;

	record->settings = list_copy(stored->settings);
	record->unfiltered = stored->unfiltered;
	record->begins_detach = stored->begins_detach;
	decoded.tree = ddl_try_parse(record->statement.text);
	if (next && next->owns_previous)
	{
		const LoadRecord *owning = read_record(next);

		decoded.source.owner = owning->owner;
		decoded.source.owner_is_superuser = owning->owner_is_superuser;
	}
	return decoded;
}

/* For skip_ddl.  A statement of a load is known by its text, which is the same at each attempt. */
static void
set_place(Applier *applier, const char *text)
{
	uint32 hash = hash_bytes((const unsigned char *) text, (int) strlen(text));

	applier->txn.place = (StreamPlace){InvalidXLogRecPtr, (int) (hash >> 2) + 1};
}

static void
journal_kept(const LoadJob *job, const DdlRecord *record, const ObjectVerdict *judged)
{
	HistoryEntry entry = {.process = job->applier->name,
						  .optype = judged->object->optype,
						  .objtype = judged->object->objtype,
						  .objname = judged->objname,
						  .scope = scope_name(judged->scope),
						  .outcome = OUTCOME_IGNORED,
						  .rule = "the target already has it",
						  .statement = record->statement.text};

	journal_history(&entry);
}

static bool
is_populated(Oid view)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(view));

	return tuple && ((Form_pg_class) GETSTRUCT(tuple))->relispopulated;
}

static bool
needs_refresh(const LoadJob *job, const Decoded *definition, const ObjectVerdict *judged)
{
	Oid relid = relation_named(judged->object->base);

	if (!OidIsValid(relid) || get_rel_relkind(relid) != RELKIND_MATVIEW)
		return false;
	return list_member_oid(job->views, relid) || (job->fills_views && !is_populated(relid)) ||
		   (job->took_rows && definition->source.mapped && judged->scope == SCOPE_MAPPED);
}

/* No statement gives an extension an owner: a trusted one is created by the role that had it. */
static void
choose_extension_owner(const Decoded *definition)
{
	const char *args[] = {((const CreateExtensionStmt *) definition->tree)->extname,
						  definition->source.owner};

	if (catalog_query("SELECT FROM pg_available_extension_versions, pg_roles"
					  " WHERE name = $1 AND trusted AND rolname = $2 AND NOT rolsuper"
					  " AND has_database_privilege(oid, current_database(), 'CREATE')",
					  lengthof(args), args) != NIL)
		definition->source.record->role = definition->source.owner;
}

/* The target may have schema public already, so it is created only if it is missing. */
static bool
is_public_schema(const Decoded *definition, const DdlObject *source)
{
	return IsA(definition->tree, CreateSchemaStmt) && strcmp(source->base.schema, "public") == 0;
}

/* Make ready for a statement that passes the filter.  False if it is not to run. */
static bool
prepare(LoadJob *job, const Decoded *definition, const ObjectVerdict *judged)
{
	const Node *tree = definition->tree;
	bool is_public = is_public_schema(definition, judged->source);

	if (!is_public && existing_keeps(job, tree, judged))
	{
		journal_kept(job, definition->source.record, judged);
		return false;
	}
	if (judged->object->base.schema && (is_public || !IsA(tree, CreateSchemaStmt)))
		existing_ensure_schema(job, judged->source->base.schema, judged->object->base.schema);
	if (IsA(tree, CreateExtensionStmt))
		choose_extension_owner(definition);
	return !is_public;
}

static bool
is_wanted(LoadJob *job, const Decoded *definition)
{
	DdlRecord *record = definition->source.record;
	const ObjectVerdict *judged;

	/* If this server cannot parse the statement, apply_record reports that. */
	if (definition->tree == NULL)
		return true;
	judged = linitial(rules_filter(job->applier->rules, ddl_describe_from(record->statement.text,
																		  record->statement.names))
						  ->objects);
	if (IsA(definition->tree, RefreshMatViewStmt))
	{
		record->unfiltered = true;
		return needs_refresh(job, definition, judged);
	}
	return !(judged->included || record->unfiltered) || prepare(job, definition, judged);
}

static bool
apply(LoadJob *job, const Decoded *definition, bool previous_applied)
{
	if (statement_new_owner(definition->tree) && OidIsValid(job->applier->run_as))
		return false;
	if (definition->owns_previous ? !previous_applied : !is_wanted(job, definition))
		return false;
	set_place(job->applier, definition->source.record->statement.text);
	created_note_statement();
	if (apply_as_owner(job->applier, &definition->source))
		return true;
	if (definition->owns_previous && !definition->source.owner_is_superuser)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("an object of role \"%s\" cannot be left to a superuser",
				   definition->source.owner),
			errdetail("This statement was ignored or skipped: %s",
					  definition->source.record->statement.text),
			errhint(
				"Create the role on the target, exclude the object, or give the replicat a run_as role."));
	return false;
}

/*
 * A reload may make a partition of a table that is there.  Attaching it first, as pg_dump does,
 * would give it copies of the parent's indexes, and then its own could not be made.
 */
static List *
with_attachments_last(const LoadJob *job)
{
	List *first = NIL;
	List *last = NIL;

	foreach_ptr (Definition, definition, job->definitions)
	{
		const SourceText *text = &read_record(definition)->record->statement;
		const Node *tree = ddl_try_parse(text->text);
		const ObjectVerdict *judged =
			tree && ddl_subcommand(tree, AT_AttachPartition)
				? linitial(
					  rules_filter(job->applier->rules, ddl_describe_from(text->text, text->names))
						  ->objects)
				: NULL;

		if (judged == NULL || !OidIsValid(relation_named(judged->object->base)))
			first = lappend(first, definition);
		else if (((const AlterTableStmt *) tree)->objtype != OBJECT_INDEX)
			last = lappend(last, definition);
	}
	return list_concat(first, last);
}

void
definitions_apply(LoadJob *job)
{
	MemoryContext context =
		AllocSetContextCreate(job->context, "statement", ALLOCSET_DEFAULT_SIZES);
	bool applied = false;

	job->applier->link.loading = true;
	job_begin_applying(job);
	if (job->reloads)
		job->definitions = with_attachments_last(job);
	foreach_ptr (const Definition, definition, job->definitions)
	{
		Decoded decoded;

		CHECK_FOR_INTERRUPTS();

		/* Nobody may see an object before it has its owner. */
		if (!definition->owns_previous)
			job_make_room(job);
		MemoryContextSwitchTo(context);
		decoded = decode(job->definitions, foreach_current_index(definition));
		applied = apply(job, &decoded, applied);
		if (applied && definition->key_indexes != NIL)
			apply_facts(job->applier, &(DdlFacts){.key_indexes = definition->key_indexes});
		MemoryContextSwitchTo(job->context);
		MemoryContextReset(context);
	}
	job->applier->txn.place = (StreamPlace){0};
	job->applier->link.loading = false;
}
