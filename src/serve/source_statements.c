/*
 * source_statements.c
 *		A load's statements through an extract's rules, on the source.
 *
 * Each is described as a captured one is, though its object is already there.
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
#include "publish/publish.h"
#include "serve/answer.h"
#include "serve/owner.h"
#include "store/catalog.h"
#include "wire/answers.h"

/*
 * Whether the statement sets a replica identity that the stream would not have left on the target:
 * FULL that an extract forced in place of DEFAULT, or an index that such a FULL has overridden.
 */
static bool
sets_local_identity(const Node *tree)
{
	const AlterTableCmd *command = statement_sole_action(tree, AT_ReplicaIdentity);
	const RangeVar *table;
	const char *name;
	List *rows;

	if (command == NULL)
		return false;
	table = ((const AlterTableStmt *) tree)->relation;
	name = quote_qualified_identifier(table->schemaname, table->relname);
	rows = catalog_query(
		"SELECT previous FROM ddlgate.forced_identities WHERE relation = to_regclass($1)", 1,
		&name);
	return rows != NIL &&
		   (single_value(rows)[0] == REPLICA_IDENTITY_DEFAULT ||
			castNode(ReplicaIdentityStmt, command->def)->identity_type != REPLICA_IDENTITY_FULL);
}

/* NULL if the rules exclude it. */
static StringInfo
judge(const RuleSet *extract, const LoadRequest *request)
{
	Node *tree = ddl_parse(request->text);
	DdlRecord record = {.role = request->role, .superuser = owner_is_superuser(request->role)};
	LoadRecord result = {0};
	const DdlStatement *statement;
	const ObjectVerdict *judged;
	StringInfo message;

	if (sets_local_identity(tree))
		return NULL;
	statement = ddl_describe(request->text, tree);

	/* A load spells out every name, and a target of an older release could not read this field. */
	foreach_ptr (NameEntry, entry, statement->names->entries)
		entry->defined_shape = NULL;
	judged = linitial(rules_filter(extract, statement)->objects);
	result.mapped = judged->scope == SCOPE_MAPPED;
	record.unfiltered = request->unfiltered || (result.mapped && !extract->options.captures_ddl);
	result.record = publish_prepare(extract, statement, &record);
	if (result.record == NULL)
		return NULL;
	result.owner = owner_of(statement);
	result.owner_is_superuser = owner_is_superuser(result.owner);
	message = makeStringInfo();
	wire_put_load_record(message, &result);
	return message;
}

/* A row for each request: NULL if it is excluded. */
static void
answer_requests(FunctionCallInfo fcinfo, const RuleSet *extract, List *requests)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "statement", ALLOCSET_DEFAULT_SIZES);

	/* The setting that pg_dump's statements assume.  It lasts to the end of the transaction. */
	set_config_option("standard_conforming_strings", "on", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_LOCAL, true, 0, false);
	foreach_ptr (const LoadRequest, request, requests)
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(context);
		answer_add(fcinfo, judge(extract, request));
		MemoryContextSwitchTo(caller);
		MemoryContextReset(context);
	}
}

PG_FUNCTION_INFO_V1(ddlgate_source_judge);
Datum
ddlgate_source_judge(PG_FUNCTION_ARGS)
{
	const RuleSet *extract = answer_begin(fcinfo);
	bytea *encoded = PG_GETARG_BYTEA_PP(1);
	WireReader in = {VARDATA_ANY(encoded), VARDATA_ANY(encoded) + VARSIZE_ANY_EXHDR(encoded),
					 pg_get_client_encoding()};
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
