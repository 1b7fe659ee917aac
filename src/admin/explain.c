/*
 * explain.c
 *		explain_ddl: what a process's rules would do with a statement.
 *
 * The statement is described and judged by the code that capture and apply use, and never run.
 * An extract resolves its names in this database.  A replicat has no source to ask, so it takes
 * unqualified names to be in one schema, as does an extract if that schema is yet to be made.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/dbcommands.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "admin/call.h"
#include "capture/statement_text.h"
#include "mapping/judge.h"
#include "protect/prune.h"
#include "secrets/log_mask.h"
#include "secrets/secrets.h"
#include "store/rule_store.h"

PG_FUNCTION_INFO_V1(ddlgate_explain_ddl);

typedef struct Explanation
{
	const RuleSet *rules;
	ResolvedNames *names; /* stands in for catalogs that cannot be asked */
	ReturnSetInfo *result;
} Explanation;

/* A position in the statement would be shown against the query that called us. */
static void
forget_position(void *argument)
{
	errposition(0);
}

/* Each statement's text with the comments before it, as capture would cut it. */
static List *
split_statements(const char *script)
{
	List *parsed = raw_parser(script, RAW_PARSE_DEFAULT);
	List *texts = NIL;
	const char *start = script;

	foreach_ptr (const RawStmt, raw, parsed)
	{
		const char *end =
			script + (raw->stmt_len > 0 ? raw->stmt_location + raw->stmt_len : strlen(script));
		const char *last = end;

		start += strspn(start, "; \t\r\n\f");
		while (strchr(" \t\r\n\f", last[-1]) != NULL)
			last--;
		texts = lappend(texts, pnstrdup(start, last - start));
		start = end;
	}
	if (texts == NIL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("there is no statement to explain")));
	return texts;
}

static const char *
current_schema_name(void)
{
	List *path = fetch_search_path(false);

	return path != NIL ? get_namespace_name(linitial_oid(path)) : "public";
}

static ResolvedNames *
assume_names(const char *process, const char *schema)
{
	ResolvedNames *names = palloc0(sizeof(ResolvedNames));
	const ReplicatState *state = replicat_state(process);

	names->database = state != NULL ? state->source_database : get_database_name(MyDatabaseId);
	names->search_path = list_make1(pstrdup(schema != NULL ? schema : current_schema_name()));
	return names;
}

static DdlStatement *
describe(const Explanation *explanation, const char *text)
{
	Node *tree = ddl_parse(text);

	text = text_prepare(text, &tree, explanation->rules->kind == PROCESS_EXTRACT);
	if (explanation->rules->options.capture_global_temp && IsA(tree, CreateStmt) &&
		text_is_global_temp(text))
		text = text_as_unlogged(text, ((CreateStmt *) tree)->relation);
	if (explanation->names != NULL)
		return ddl_describe_from(text, explanation->names);
	return ddl_describe(text, ddl_parse(text));
}

static void
put_row(const Explanation *explanation, const Verdict *verdict, const ObjectVerdict *judged)
{
	const char *texts[] = {judged->object->optype,
						   judged->object->objtype,
						   judged->objname,
						   scope_name(judged->scope),
						   judged->included ? "true" : "false",
						   ddl_mask_secrets(judged->rule),
						   judged->included ? ddl_mask_secrets(verdict->final_text) : NULL};
	AttInMetadata *columns = TupleDescGetAttInMetadata(explanation->result->setDesc);

	tuplestore_puttuple(
		explanation->result->setResult,
		BuildTupleFromCStrings(columns, unconstify(char **, (const char **) texts)));
}

static void
explain_statement(const Explanation *explanation, const char *text)
{
	Verdict *verdict = rules_filter(explanation->rules, describe(explanation, text));

	if (!explanation->rules->options.ddl_applops &&
		ddl_policy(verdict->statement->tree) != DDL_POLICY_ROWS)
		verdict_refuse(verdict, "DDLOPTIONS IGNOREAPPLOPS");
	verdict->dry_run = true;
	rules_finish(explanation->rules, verdict, prune_statement(explanation->rules, verdict));
	foreach_ptr (const ObjectVerdict, judged, verdict->objects)
		put_row(explanation, verdict, judged);
}

static void
explain_script(const Explanation *explanation, const char *script)
{
	ErrorContextCallback context = {error_context_stack, forget_position, NULL};
	List *texts;

	error_context_stack = &context;
	texts = split_statements(script);
	foreach_ptr (const char, statement, texts)
		explain_statement(explanation, statement);
	error_context_stack = context.previous;
}

Datum
ddlgate_explain_ddl(PG_FUNCTION_ARGS)
{
	Explanation explanation = {.result = (ReturnSetInfo *) fcinfo->resultinfo};
	const char *schema = call_optional_text(fcinfo, 2);
	int guc_level;

	log_hide_statement();
	call_require_superuser();
	explanation.rules = rule_store_require(call_text(fcinfo, 0, "process"));
	if (schema != NULL && schema[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"session_schema\" must not be empty"),
				errhint("Leave it null for the current schema."));
	InitMaterializedSRF(fcinfo, 0);
	guc_level = NewGUCNestLevel();
	if (explanation.rules->kind == PROCESS_REPLICAT ||
		(schema != NULL && !OidIsValid(get_namespace_oid(schema, true))))
		explanation.names = assume_names(explanation.rules->process, schema);
	else if (schema != NULL)
		set_config_option("search_path", quote_identifier(schema), PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
	explain_script(&explanation, call_text(fcinfo, 1, "statement"));
	AtEOXact_GUC(true, guc_level);
	return (Datum) 0;
}
