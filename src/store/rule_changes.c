/*
 * rule_changes.c
 *		Writing ddlgate.rule.
 *
 * Every change compiles the rules that result, so what is stored always reads back.  Changes to
 * one process queue on its row in ddlgate.process.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/memutils.h"

#include "params/written.h"
#include "secrets/log_mask.h"
#include "store/catalog.h"
#include "store/credential.h"
#include "store/process.h"
#include "store/rule_changes.h"
#include "store/rule_store.h"

/*
 * The output plugin may need an extract's rule long after it was dropped.  VACUUM spares the row
 * for it, but not a value in the TOAST table, so the row must fit a page.
 */
#define MAX_EXTRACT_RULE_BYTES 8000

#define RULES_DIGEST                                                                               \
	"sha256(textsend(coalesce(string_agg(definition, chr(10) ORDER BY id), ''))) FROM ddlgate.rule WHERE process = $1"

/* An update and not a mere lock, so that a transaction with an older snapshot fails. */
static void
lock_process(const char *process)
{
	if (catalog_execute("UPDATE ddlgate.process SET kind = kind WHERE name = $1", 1, &process) == 0)
		process_report_missing(process);
}

static int
read_params(RuleSet *rules, const char *text, ParamOrigin origin)
{
	const ReplicatState *replicat =
		rules->kind == PROCESS_REPLICAT ? replicat_state(rules->process) : NULL;
	ParamText params = {.text = text, .origin = origin, .encrypt = password_encrypt};

	if (rules->kind == PROCESS_EXTRACT)
		params.source_database = get_database_name(MyDatabaseId);
	else if (replicat != NULL)
		params.source_database = replicat->source_database;
	log_hide_statement();
	return rules_read(rules, &params);
}

static void
check_size(const RuleSet *rules, const char *definition)
{
	if (rules->kind == PROCESS_EXTRACT && strlen(definition) > MAX_EXTRACT_RULE_BYTES)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a %s rule of extract \"%s\" is longer than %d bytes",
							   pnstrdup(definition, strcspn(definition, " ")), rules->process,
							   MAX_EXTRACT_RULE_BYTES),
						errhint("Divide it among several rules.")));
}

static int64
query_id(const char *sql, int nargs, const char *const *args)
{
	const char *id = single_value(catalog_query(sql, nargs, args));

	return id != NULL ? pg_strtoint64(id) : 0;
}

/*
 * Store the definitions from index "first" on.  Returns the lowest new id, or 0 if there is none.
 * The rules are freed first, since the cache holds the old ones and will compile the new ones.
 */
static int64
insert_rules(RuleSet *rules, int first)
{
	const char *process = pstrdup(rules->process);
	StringInfo json = makeStringInfo();

	appendStringInfoChar(json, '[');
	for (int i = first; i < list_length(rules->definitions); i++)
	{
		check_size(rules, list_nth(rules->definitions, i));
		appendStringInfoString(json, i > first ? "," : "");
		escape_json(json, list_nth(rules->definitions, i));
	}
	appendStringInfoChar(json, ']');
	MemoryContextDelete(rules->context);
	return query_id("WITH added AS (INSERT INTO ddlgate.rule (process, definition) SELECT $1, value"
					" FROM json_array_elements_text($2::json) WITH ORDINALITY ORDER BY ordinality"
					" RETURNING id) SELECT min(id) FROM added",
					2, (const char *[]){process, json->data});
}

RuleSet *
rule_store_check(const char *process, ProcessKind kind, const char *params)
{
	RuleSet *rules = rules_create(process, kind, get_database_name(MyDatabaseId));

	rules_read(rules, &(ParamText){.text = params, .origin = PARAMS_WRITTEN, .quiet = true});
	return rules;
}

void
rule_store_replace(const char *process, ProcessKind kind, const char *params)
{
	RuleSet *rules = rules_create(process, kind, get_database_name(MyDatabaseId));

	if (read_params(rules, params, PARAMS_WRITTEN) == 0)
		ereport(NOTICE, (errmsg("the parameter text is empty, so \"%s\" has no rules", process)));
	lock_process(process);
	catalog_execute("DELETE FROM ddlgate.rule WHERE process = $1", 1, &process);
	insert_rules(rules, 0);
	if (catalog_is_current())
		catalog_execute("DELETE FROM ddlgate.written_params WHERE process = $1;"
						"INSERT INTO ddlgate.written_params SELECT $1, $2, " RULES_DIGEST,
						2, (const char *[]){process, params_without_secrets(params)});
}

char *
rule_store_written(const char *process)
{
	return single_value(catalog_query(
		"SELECT CASE WHEN rules_digest = (SELECT " RULES_DIGEST ") THEN params"
		" ELSE '-- The rules have changed since this was written.' || chr(10) || params END"
		" FROM ddlgate.written_params WHERE process = $1",
		1, &process));
}

int64
rule_store_add(const char *process, const char *text, ParamOrigin origin)
{
	RuleSet *rules;
	int stored;
	int count;

	lock_process(process);
	rules = rule_store_require(process);
	stored = list_length(rules->definitions);
	count = read_params(rules, text, origin);
	if (count != 1)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("expected one parameter, found %d", count),
						errhint("ddlgate.set_params() takes any number.")));
	return insert_rules(rules, stored);
}

/* The value that sql yields for a rule's id. */
static char *
require_rule(const char *sql, int64 id)
{
	const char *argument = psprintf(INT64_FORMAT, id);
	List *rows = catalog_query(sql, 1, &argument);

	if (rows == NIL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("rule %s does not exist", argument),
				 errhint("The view ddlgate.rules lists them.")));
	return single_value(rows);
}

char *
rule_store_drop(int64 id)
{
	char *process = require_rule("SELECT process FROM ddlgate.rule WHERE id = $1::int8", id);
	char *definition;
	RuleSet *left;

	lock_process(process);
	definition =
		require_rule("DELETE FROM ddlgate.rule WHERE id = $1::int8 RETURNING definition", id);
	left = rule_store_require(process);
	rules_check_drop(left, definition);
	MemoryContextDelete(left->context);
	return process;
}

/* One that another transaction has changed since it was read is not found, and nothing is lost. */
void
rule_store_amend(const char *process, const char *line, const char *text)
{
	const char *args[] = {process, text, line};
	List *rows;

	lock_process(process);
	rows = catalog_query(
		line == NULL
			? "INSERT INTO ddlgate.rule (process, definition) VALUES ($1, $2) RETURNING definition"
			: "UPDATE ddlgate.rule SET definition = replace(definition, $3, $2) WHERE id = (SELECT min(id) FROM ddlgate.rule"
			  " WHERE process = $1 AND strpos(definition, $3) > 0) RETURNING definition",
		lengthof(args), args);
	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the rules of extract \"%s\" changed while this statement ran", process),
				errhint("Run it again."));
	CommandCounterIncrement();
	check_size(rule_store_require(process), single_value(rows));
}
