/*
 * source_statements.c
 *		A load's statements through an extract's rules, on the source.
 *
 * Each is described as a captured one is, though its object is already there.  That is done as of
 * the snapshot, so later DDL changes no verdict.
 *
 * An extract with no DDL parameter captures no statement, but its tables have to come from
 * somewhere: of a load, whatever is MAPPED passes.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "ddl/clauses.h"
#include "ddl/resolved_names.h"
#include "publish/neighbours.h"
#include "publish/publish.h"
#include "rules/compiled.h"
#include "serve/answer.h"
#include "serve/as_of.h"
#include "serve/owner.h"
#include "serve/sent.h"
#include "store/catalog.h"
#include "store/copy_state.h"
#include "wire/answers.h"

/* So many are described at once, since that empties the catalog caches. */
#define BATCH_SIZE 1000

/* A request, and what the catalogs say of it. */
typedef struct Described
{
	const LoadRequest *request;
	const DdlStatement *statement;
	bool superuser;
	LoadRecord result;
	const RuleSet *extract;
	StringInfo message; /* NULL if the rules exclude it */
} Described;

/*
 * Whether the statement sets a replica identity that the stream would not have left on the target:
 * FULL that an extract forced in place of DEFAULT, or an index that such a FULL has overridden.
 */
static bool
sets_local_identity(const Node *tree)
{
	const AlterTableCmd *command = statement_sole_action(tree, AT_ReplicaIdentity);
	const RangeVar *table;
	List *rows;

	if (command == NULL)
		return false;
	table = ((const AlterTableStmt *) tree)->relation;
	rows = catalog_query("SELECT previous FROM ddlgate.forced_identities"
						 " JOIN pg_class c ON c.oid = relation"
						 " JOIN pg_namespace n ON n.oid = relnamespace"
						 " WHERE nspname = $1::name AND relname = $2::name",
						 2, (const char *[]){table->schemaname, table->relname});
	return rows != NIL &&
		   (single_value(rows)[0] == REPLICA_IDENTITY_DEFAULT ||
			castNode(ReplicaIdentityStmt, command->def)->identity_type != REPLICA_IDENTITY_FULL);
}

/* The tables that a replicat of this database is filling with their indexes set aside. */
static List *
read_tables_in_parts(void)
{
	const char *mark = psprintf("%d", MARK_IN_PARTS);

	return catalog_query("SELECT process, nspname, relname FROM ddlgate.load_object"
						 " JOIN pg_class c ON c.oid = objid"
						 " JOIN pg_namespace n ON n.oid = relnamespace WHERE classid = $1::oid",
						 1, &mark);
}

/* pg_dump leaves out an invalid index without a word. */
static void
refuse_table_in_parts(List *tables, const DdlObject *object)
{
	foreach_ptr (const QueryRow, row, tables)
		if (same_qualified_name(object->base, (QualifiedName){column_text(row, "nspname"),
															  column_text(row, "relname")}))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("table %s has no valid indexes yet on the source, where replicat \"%s\" "
						   "is still loading it",
						   relation_label(object->base), column_text(row, "process")),
					errhint("The load tries again by itself, until that one has finished."));
}

/* Then a name that has changed in a statement may be why it did not pass. */
static bool
searches_text(List *clauses)
{
	foreach_ptr (const Clause, clause, clauses)
		if (clause_searches_text(clause))
			return true;
	return false;
}

static void
describe_batch(const void *argument)
{
	foreach_ptr (Described, described, (const List *) argument)
	{
		const LoadRequest *request = described->request;

		CHECK_FOR_INTERRUPTS();
		described->statement = ddl_describe(request->text, ddl_parse(request->text));
		described->superuser = owner_is_superuser(request->role);
		described->result.owner = owner_of(described->statement);
		described->result.owner_is_superuser = owner_is_superuser(described->result.owner);
	}
}

/* NULL if the rules exclude it. */
static StringInfo
judge(const RuleSet *extract, const Described *described)
{
	const LoadRequest *request = described->request;
	const DdlStatement *statement = described->statement;
	DdlRecord record = {.role = request->role, .superuser = described->superuser};
	LoadRecord result = described->result;
	const ObjectVerdict *judged;
	StringInfo message;

	if (sets_local_identity(statement->tree) || neighbour_owns_statement(statement->tree))
		return NULL;

	/* A load spells out every name, and a target of an older release could not read this field. */
	foreach_ptr (NameEntry, entry, statement->names->entries)
		entry->defined_shape = NULL;
	judged = linitial(rules_filter(extract, statement)->objects);
	result.mapped = judged->scope == SCOPE_MAPPED;
	record.unfiltered = request->unfiltered || (result.mapped && !extract->options.captures_ddl);
	result.record = publish_prepare(extract, statement, &record);
	if (result.record == NULL)
		return NULL;
	message = makeStringInfo();
	wire_put_load_record(message, &result);
	return message;
}

static void
judge_batch(const void *argument)
{
	foreach_ptr (Described, described, (const List *) argument)
	{
		CHECK_FOR_INTERRUPTS();
		described->message = judge(described->extract, described);
	}
}

static void
answer_batch(FunctionCallInfo fcinfo, const RuleSet *extract, List *batch)
{
	const Filter *filter = &extract->compiled->ddl;
	bool notes_all = searches_text(filter->includes) || searches_text(filter->excludes);
	List *in_parts = read_tables_in_parts();

	as_of_snapshot(describe_batch, batch);

	/* What is cut from a statement depends on the catalogs too. */
	if (extract->options.protects || extract->options.prunes)
		as_of_snapshot(judge_batch, batch);
	else
		judge_batch(batch);
	foreach_ptr (const Described, described, batch)
	{
		const DdlStatement *statement = described->statement;
		StringInfo message = described->message;

		if (message && IsA(statement->tree, CreateStmt))
			refuse_table_in_parts(in_parts, linitial(statement->objects));
		if (message || notes_all)
			sent_note_text(statement->text);
		answer_add(fcinfo, message);
	}
}

/* A row for each request: NULL if it is excluded. */
static void
answer_requests(FunctionCallInfo fcinfo, const RuleSet *extract, List *requests)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "batch", ALLOCSET_DEFAULT_SIZES);

	/* The setting that pg_dump's statements assume.  It lasts to the end of the transaction. */
	set_config_option("standard_conforming_strings", "on", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_LOCAL, true, 0, false);
	for (int first = 0; first < list_length(requests); first += BATCH_SIZE)
	{
		List *batch = NIL;

		MemoryContextSwitchTo(context);
		for (int i = first; i < Min(first + BATCH_SIZE, list_length(requests)); i++)
		{
			batch = lappend(batch, palloc0(sizeof(Described)));
			*(Described *) llast(batch) = (Described){list_nth(requests, i), .extract = extract};
		}
		answer_batch(fcinfo, extract, batch);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(context);
	}
}

PG_FUNCTION_INFO_V1(ddlgate_source_judge);
Datum
ddlgate_source_judge(PG_FUNCTION_ARGS)
{
	const RuleSet *extract = answer_begin(fcinfo);
	WireReader in = answer_argument(fcinfo, 1);
	List *requests = NIL;

	while (in.next < in.end)
		requests = lappend(requests, wire_get_load_request(&in));
	answer_requests(fcinfo, extract, requests);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(ddlgate_source_listed);
Datum
ddlgate_source_listed(PG_FUNCTION_ARGS)
{
	const RuleSet *extract = answer_begin(fcinfo);
	const char *part = text_to_cstring(PG_GETARG_TEXT_PP(1));
	List *requests = catalog_query("SELECT * FROM ddlgate.load_statements($1)", 1, &part);
	ListCell *cell;

	foreach (cell, requests)
	{
		LoadRequest *request = palloc0(sizeof(LoadRequest));

		/* A view that was created must be filled, and only the target knows whether it was. */
		request->unfiltered = strcmp(part, "refresh") == 0;
		request->text = column_text(lfirst(cell), "load_statements");
		lfirst(cell) = request;
	}
	answer_requests(fcinfo, extract, requests);
	PG_RETURN_VOID();
}
