/*
 * steps.c
 *		A procedure that works in several transactions.
 *
 * Each step has a subtransaction.  After its error the procedure can therefore still commit and
 * roll back, which it could not if the error had left a query of the step's on SPI's stack.
 *
 * Steps run under the settings that a connection to the source has, not under the caller's.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "utils/guc.h"

#include "util/steps.h"
#include "util/subtransaction.h"
#include "util/value_text.h"

typedef struct RoleStep
{
	Step step;
	const void *argument;
} RoleStep;

static Oid step_role;

void
steps_begin(FunctionCallInfo fcinfo, const char *procedure, Oid role)
{
	if (fcinfo->context == NULL || castNode(CallContext, fcinfo->context)->atomic)
		ereport(
			ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			errmsg("%s cannot run inside a transaction block or a function", procedure),
			errdetail("Its snapshot would block a CREATE INDEX CONCURRENTLY that it waits for."),
			errhint("Send the CALL on its own."));
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	SPI_commit();
	step_role = role;
}

void
steps_end(void)
{
	SPI_finish();
}

/* Within the subtransaction, whose rollback brings back the caller. */
static void
run_as_role(const void *argument)
{
	const RoleStep *work = argument;
	int nest_level = setting_override("search_path", "pg_catalog, pg_temp");
	Oid caller;
	int security;

	GetUserIdAndSecContext(&caller, &security);
	SetUserIdAndSecContext(step_role, security | SECURITY_LOCAL_USERID_CHANGE);
	work->step(work->argument);
	SetUserIdAndSecContext(caller, security);
	AtEOXact_GUC(false, nest_level);
}

ErrorData *
step_try(Step step, const void *argument)
{
	int nest_level = value_text_pin();
	ErrorData *error = OidIsValid(step_role)
						   ? subtransaction_try(run_as_role, &(RoleStep){step, argument})
						   : subtransaction_try(step, argument);

	AtEOXact_GUC(false, nest_level);
	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	SPI_commit();
	return error;
}

void
step_run(Step step, const void *argument)
{
	ErrorData *error = step_try(step, argument);

	if (error != NULL)
		ReThrowError(error);
}
