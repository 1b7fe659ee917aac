/*
 * ddl_hint.c
 *		What to do next about a statement that failed.
 */
#include "postgres.h"

#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "apply/ddl/ddl_job.h"
#include "store/catalog.h"

static bool
says_missing(int sqlstate)
{
	return sqlstate == ERRCODE_UNDEFINED_TABLE || sqlstate == ERRCODE_UNDEFINED_OBJECT ||
		   sqlstate == ERRCODE_UNDEFINED_FUNCTION || sqlstate == ERRCODE_UNDEFINED_SCHEMA ||
		   sqlstate == ERRCODE_UNDEFINED_COLUMN;
}

/* The latest statement that this replicat left out and whose object the error names. */
static const QueryRow *
exclusion_behind(const DdlJob *job, const ErrorData *error)
{
	const char *arguments[] = {job->applier->name, error->message};
	List *rows;

	PushActiveSnapshot(GetTransactionSnapshot());
	rows = catalog_query(
		"SELECT concat_ws(' ', optype, objtype, objname) AS operation, outcome,"
		" coalesce(rule, 'by the rules') AS reason"
		" FROM ddlgate.history, btrim(substring(objname FROM '([^.]*)(?:[.][*])?$'), '\"') name"
		" WHERE process = $1::name AND outcome NOT IN ('applied', 'failed') AND name <> ''"
		" AND $2 ~ ('[\" .]' || regexp_replace(name, $$\\W$$, $$\\\\\\&$$, 'g') || '[\" (]')"
		" ORDER BY id DESC LIMIT 1",
		lengthof(arguments), arguments);
	PopActiveSnapshot();
	return first_row(rows);
}

static bool
may_be_too_new(const DdlJob *job, int sqlstate)
{
	return job->applier->link.source->server_version / 10000 > PG_VERSION_NUM / 10000 &&
		   (sqlstate == ERRCODE_SYNTAX_ERROR || sqlstate == ERRCODE_FEATURE_NOT_SUPPORTED);
}

static const char *
cause_of(const DdlJob *job, const ErrorData *error)
{
	const char *role = job->record->role;
	const QueryRow *exclusion;

	if (may_be_too_new(job, error->sqlerrcode))
		return psprintf("The source runs PostgreSQL %d and the target %d, which may lack this; "
						"DDLSUBST can rewrite it.",
						job->applier->link.source->server_version / 10000, PG_VERSION_NUM / 10000);
	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION &&
		error->hint == NULL)
		return "Mend the target's rows.  If the extract leaves out rows or values, DDLOPTIONS PRUNEDEPENDENCIES there leaves out such constraints.";
	if (!says_missing(error->sqlerrcode))
		return error->hint ? error->hint : "Mend the cause on the target.";
	if (role && !OidIsValid(job->applier->run_as) && !OidIsValid(get_role_oid(role, true)))
		return psprintf("Create the role on the target (CREATE ROLE %s), let the rules include "
						"role DDL, or give the replicat a run_as role.",
						quote_identifier(role));
	if ((exclusion = exclusion_behind(job, error)) != NULL)
		return psprintf("%s was %s here (%s), and this statement may need it.",
						column_text(exclusion, "operation"), column_text(exclusion, "outcome"),
						column_text(exclusion, "reason"));
	return "Create what is missing on the target; ddlgate.history on the source shows whether a "
		   "rule of the extract excluded it.  DDLOPTIONS PRUNEDEPENDENCIES there leaves out what depends on such things.";
}

/* It reads the history, so call it once the statement has been rolled back. */
char *
hint_for(const DdlJob *job, const ErrorData *error)
{
	const char *name = job->applier->name;

	Assert(job->applier->txn.session == NULL);
	return psprintf("%s Then call ddlgate.start_replicat('%s'), or go on without this statement by "
					"ddlgate.skip_ddl('%s').",
					cause_of(job, error), name, name);
}
