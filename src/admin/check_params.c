/*
 * check_params.c
 *		check_params: all that is wrong with a text, or ignored in it.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "admin/call.h"
#include "params/expand.h"
#include "params/params.h"
#include "publish/rule_fit.h"
#include "secrets/log_mask.h"
#include "util/subtransaction.h"

#define PLACE_START "line "

typedef struct Checking
{
	RuleSet *rules;
	const char *text;
	List **problems;
} Checking;

static void
read_text(const void *argument)
{
	const Checking *checking = argument;

	(void) rules_read(checking->rules,
					  &(ParamText){checking->text, PARAMS_WRITTEN, .problems = checking->problems});
}

static List *
add_problem(List *problems, int level, const char *message, const char *hint)
{
	Problem *problem = palloc(sizeof(Problem));

	*problem = (Problem){level, message, hint};
	return lappend(problems, problem);
}

/* *rest is the message without that line. */
static long
line_of(const Problem *problem, const char **rest)
{
	char *end;
	long line;

	*rest = problem->message;
	if (strncmp(problem->message, PLACE_START, strlen(PLACE_START)) != 0)
		return 0;
	line = strtol(problem->message + strlen(PLACE_START), &end, 10);
	*rest = end + strspn(end, ":, ");
	return line;
}

static int
compare_lines(const ListCell *a, const ListCell *b)
{
	const char *left;
	const char *right;
	long difference = line_of(lfirst(a), &left) - line_of(lfirst(b), &right);

	return difference != 0 ? (difference < 0 ? -1 : 1) : strcmp(left, right);
}

static void
put_problem(const ReturnSetInfo *result, const Problem *problem)
{
	const char *message;
	long line = line_of(problem, &message);
	const char *level = problem->level == ERROR		? "error"
						: problem->level == WARNING ? "warning"
													: "notice";
	Datum values[] = {Int32GetDatum(line), CStringGetTextDatum(level), CStringGetTextDatum(message),
					  CStringGetTextDatum(problem->hint ? problem->hint : "")};
	bool nulls[] = {line == 0, false, false, problem->hint == NULL};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(ddlgate_check_params);
Datum
ddlgate_check_params(PG_FUNCTION_ARGS)
{
	const char *kind;
	const ErrorData *error;
	List *problems = NIL;
	RuleSet *rules;

	log_hide_statement();
	call_require_superuser();
	kind = call_text(fcinfo, 0, "kind");
	if (pg_strcasecmp(kind, "extract") != 0 && pg_strcasecmp(kind, "replicat") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid kind \"%s\"", kind), errhint("Use 'extract' or 'replicat'."));
	rules =
		rules_create("", pg_strcasecmp(kind, "extract") == 0 ? PROCESS_EXTRACT : PROCESS_REPLICAT,
					 get_database_name(MyDatabaseId));
	error = subtransaction_try(read_text,
							   &(Checking){rules, call_text(fcinfo, 1, "params"), &problems});
	if (error != NULL && error_is_passing(error->sqlerrcode))
		ReThrowError(unconstify(ErrorData *, error));
	if (error != NULL)
		problems = add_problem(problems, ERROR, error->message, error->hint);
	foreach_ptr (const Misfit, misfit, rules->kind == PROCESS_EXTRACT ? rules_misfits(rules) : NIL)
		problems = add_problem(problems, misfit_is_error(misfit) ? ERROR : WARNING,
							   psprintf("%s: %s", misfit->place, misfit->problem), NULL);
	list_sort(problems, compare_lines);
	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr (const Problem, problem, problems)
		put_problem((const ReturnSetInfo *) fcinfo->resultinfo, problem);
	PG_RETURN_VOID();
}
