/*
 * second_try.c
 *		A search_path for the functions that a load's statement turns out to run.
 *
 * pg_dump's statements mean what they should only under an empty search_path: under another, some
 * function in a user's schema might fit a call better than the catalog's.  But the body of a
 * function in an index, a generated column or a materialized view may rely on a path, as those of
 * earthdistance do.  So a statement gets one only when it has failed for want of it.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "apply/heap/row_role.h"
#include "sync/job/second_try.h"
#include "util/subtransaction.h"
#include "util/value_text.h"

/* An error in the statement's own text has no context. */
static bool
is_for_want_of_path(const ErrorData *error)
{
	return error->context && (error->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION ||
							  error->sqlerrcode == ERRCODE_UNDEFINED_OBJECT ||
							  error->sqlerrcode == ERRCODE_UNDEFINED_TABLE);
}

void
run_with_second_try(StatementRunner run, const void *argument, Oid role)
{
	ErrorData *error = subtransaction_try(run, argument);
	int nest_level;

	if (error == NULL)
		return;
	if (!is_for_want_of_path(error))
		ReThrowError(error);
	nest_level = setting_override("search_path", row_role_path(role));
	run(argument);
	AtEOXact_GUC(false, nest_level);
}
