/*
 * rule_calls.c
 *		The SQL functions that show and change a process's rules.
 *
 * Each add_ function spells its arguments as one parameter, checking that none of them can be
 * read as more than one word, and hands that to the same parser as set_params.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "admin/add_extract.h"
#include "admin/call.h"
#include "admin/pending.h"
#include "secrets/log_mask.h"
#include "store/catalog.h"
#include "store/rule_changes.h"
#include "store/rule_store.h"

PG_FUNCTION_INFO_V1(ddlgate_set_params);
PG_FUNCTION_INFO_V1(ddlgate_get_params);
PG_FUNCTION_INFO_V1(ddlgate_add_rule);
PG_FUNCTION_INFO_V1(ddlgate_add_table);
PG_FUNCTION_INFO_V1(ddlgate_add_map);
PG_FUNCTION_INFO_V1(ddlgate_add_param);
PG_FUNCTION_INFO_V1(ddlgate_drop_rule);
PG_FUNCTION_INFO_V1(ddlgate_rules_changed);

/* The first argument, once it is known that the caller may manage processes. */
static const char *
process_argument(FunctionCallInfo fcinfo)
{
	call_require_manager();
	return call_text(fcinfo, 0, "process");
}

static const char *
word_argument(FunctionCallInfo fcinfo, int number, const char *name)
{
	return params_word(call_text(fcinfo, number, name), psprintf("one word for %s", name));
}

static void
after_change(const char *process, const char *written)
{
	if (process_kind(process) == PROCESS_EXTRACT)
		extract_take_up_rules(process, written);
	else
		pending_wake(process);
}

static Datum
add(FunctionCallInfo fcinfo, const char *process, const char *text, ParamOrigin origin)
{
	int64 id = rule_store_add(process, text, origin);

	if (id == 0)
		PG_RETURN_NULL();
	after_change(process, origin == PARAMS_WRITTEN ? text : NULL);
	PG_RETURN_INT64(id);
}

Datum
ddlgate_set_params(PG_FUNCTION_ARGS)
{
	const char *process;

	log_hide_statement();
	process = process_argument(fcinfo);
	rule_store_replace(process, process_kind(process), call_text(fcinfo, 1, "params"));
	after_change(process, call_text(fcinfo, 1, "params"));
	PG_RETURN_VOID();
}

Datum
ddlgate_get_params(PG_FUNCTION_ARGS)
{
	const RuleSet *rules;

	call_require_superuser();
	rules = rule_store_require(call_text(fcinfo, 0, "process"));
	PG_RETURN_TEXT_P(cstring_to_text(rules_text(rules)));
}

PG_FUNCTION_INFO_V1(ddlgate_get_written_params);
Datum
ddlgate_get_written_params(PG_FUNCTION_ARGS)
{
	const char *process = call_text(fcinfo, 0, "process");
	const char *text;

	call_require_superuser();
	(void) process_kind(process);
	if ((text = rule_store_written(process)) == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(text));
}

/* One value or several with commas between them, in parentheses or not. */
static void
append_types(StringInfo clause, const char *keyword, const char *types)
{
	const char *const around = " \t\r\n()'\"";

	if (types == NULL)
		return;
	appendStringInfo(clause, " %s (", keyword);
	do
	{
		const char *type = types + strspn(types, around);

		appendStringInfo(clause, " %s", params_string(pnstrdup(type, strcspn(type, ",)'\""))));
		types = strchr(types, ',');
	} while (types++ != NULL);
	appendStringInfoChar(clause, ')');
}

static void
append_search(StringInfo clause, const char *keyword, const char *text)
{
	if (text != NULL)
		appendStringInfo(clause, " %s %s", keyword, params_string(text));
}

static const char *
scope_argument(FunctionCallInfo fcinfo, int number)
{
	static const char *const scopes[] = {"ALL", "MAPPED", "UNMAPPED", "OTHER"};
	const char *scope = call_optional_text(fcinfo, number);

	for (size_t i = 0; i < lengthof(scopes); i++)
	{
		if (scope == NULL || pg_strcasecmp(scope, scopes[i]) == 0)
			return scopes[i];
	}
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("expected MAPPED, UNMAPPED, OTHER or ALL for scope, found \"%s\"", scope)));
}

Datum
ddlgate_add_rule(PG_FUNCTION_ARGS)
{
	const char *process = process_argument(fcinfo);
	const char *action = word_argument(fcinfo, 1, "action");
	StringInfoData clause;

	initStringInfo(&clause);
	appendStringInfo(&clause, "DDL %s %s", action, scope_argument(fcinfo, 2));
	append_types(&clause, "OPTYPE", call_optional_text(fcinfo, 3));
	append_types(&clause, "OBJTYPE", call_optional_text(fcinfo, 4));
	if (!PG_ARGISNULL(5))
		appendStringInfo(&clause, " OBJNAME %s", word_argument(fcinfo, 5, "objname"));
	append_search(&clause, "INSTR", call_optional_text(fcinfo, 6));
	append_search(&clause, "INSTRCOMMENTS", call_optional_text(fcinfo, 7));
	return add(fcinfo, process, clause.data, PARAMS_ARGUMENTS);
}

Datum
ddlgate_add_table(PG_FUNCTION_ARGS)
{
	const char *process = process_argument(fcinfo);

	return add(fcinfo, process, psprintf("TABLE %s;", word_argument(fcinfo, 1, "pattern")),
			   PARAMS_ARGUMENTS);
}

Datum
ddlgate_add_map(PG_FUNCTION_ARGS)
{
	const char *process = process_argument(fcinfo);
	const char *source = word_argument(fcinfo, 1, "source");
	const char *target = word_argument(fcinfo, 2, "target");

	return add(fcinfo, process, psprintf("MAP %s, TARGET %s;", source, target), PARAMS_ARGUMENTS);
}

Datum
ddlgate_add_param(PG_FUNCTION_ARGS)
{
	const char *process;

	log_hide_statement();
	process = process_argument(fcinfo);
	return add(fcinfo, process, call_text(fcinfo, 1, "param"), PARAMS_WRITTEN);
}

Datum
ddlgate_drop_rule(PG_FUNCTION_ARGS)
{
	call_require_manager();
	call_require_argument(fcinfo, 0, "id");
	after_change(rule_store_drop(PG_GETARG_INT64(0)), NULL);
	PG_RETURN_VOID();
}

/* The trigger on ddlgate.rule and ddlgate.process, which a restore fires too. */
Datum
ddlgate_rules_changed(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "ddlgate.rules_changed() was not called as a trigger");
	catalog_invalidate();
	PG_RETURN_POINTER(NULL);
}
