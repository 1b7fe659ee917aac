/*
 * ddl_outcome.c
 *		Trying a statement, and deciding what its failure means.
 *
 * Whatever goes wrong while it is judged (a name that cannot be mapped, a missing key) abends,
 * because no rule can know what would be lost.  Only errors from running it are put to DDLERROR.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "apply/ddl/ddl_job.h"
#include "secrets/secrets.h"
#include "shmem/stats.h"

typedef void (*JobStep)(DdlJob *job);

/* The source transaction in which a statement was last excluded. */
static XLogRecPtr excluded_in = InvalidXLogRecPtr;

/*
 * Run a step and return its error, if any, once that is rolled back.  Without a subtransaction
 * the whole transaction is, and a new one is open.
 */
static ErrorData *
attempt(DdlJob *job, JobStep step, bool subtransaction)
{
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	if (subtransaction)
		BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(job->context);
	PG_TRY();
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		step(job);
		if (ActiveSnapshotSet())
			PopActiveSnapshot();
		if (subtransaction)
			ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(job->context);
		error = CopyErrorData();
		FlushErrorState();
		if (subtransaction)
			RollbackAndReleaseCurrentSubTransaction();
		else
		{
			AbortOutOfAnyTransaction();
			StartTransactionCommand();
		}
		session_leave(job, true);
	}
	PG_END_TRY();
	if (subtransaction)
		CurrentResourceOwner = owner;
	MemoryContextSwitchTo(job->context);
	return error;
}

static HistoryEntry
history_of(const DdlJob *job, Outcome outcome, const char *rule, const ErrorData *error)
{
	return (HistoryEntry){.process = job->applier->replicat->name,
						  .source_lsn = job->applier->place.commit_lsn,
						  .role = job->record->role,
						  .outcome = outcome,
						  .rule = rule,
						  .statement = job->record->statement.text,
						  .final_statement = job->verdict ? job->verdict->final_text : NULL,
						  .error = error ? psprintf("%s (SQLSTATE %s)", error->message,
													unpack_sql_state(error->sqlerrcode))
										 : NULL};
}

static void
journal(const DdlJob *job, Outcome outcome, const char *rule, const ErrorData *error)
{
	HistoryEntry entry = history_of(job, outcome, rule, error);

	PushActiveSnapshot(GetTransactionSnapshot());
	if (job->verdict)
		journal_verdict(&entry, job->verdict);
	else
		journal_history(&entry);
	PopActiveSnapshot();
}

static void
abend(const DdlJob *job, ErrorData *error, const char *rule)
{
	HistoryEntry entry = history_of(job, OUTCOME_FAILED, rule, error);
	const char *text = entry.final_statement ? entry.final_statement : entry.statement;
	ListCell *cell;

	if (error_is_passing(error->sqlerrcode))
		ReThrowError(error);

	foreach (cell, job->verdict ? job->verdict->objects : NIL)
	{
		const ObjectVerdict *object = lfirst(cell);

		if (entry.objname && !object->included)
			continue;
		entry.optype = object->object->optype;
		entry.objtype = object->object->objtype;
		entry.objname = object->objname;
		entry.scope = scope_name(object->scope);
		if (object->included)
			break;
	}
	error->hint = hint_for(job, error);
	error->context = psprintf("statement: %s%s%s", ddl_mask_secrets(text),
							  error->context ? "\n" : "", error->context ? error->context : "");
	error->cursorpos = 0;
	applier_note_failure(job->applier, &entry, job->number);
	ReThrowError(error);
}

static bool
is_skipped(const DdlJob *job)
{
	ListCell *cell;

	foreach (cell, job->applier->replicat->skips)
	{
		const StreamPlace *skip = lfirst(cell);

		if (skip->commit_lsn == job->applier->place.commit_lsn && skip->statement == job->number)
			return true;
	}
	return false;
}

/* Subtransactions slow every snapshot on the server once there are many, so use few. */
static bool
needs_subtransaction(const DdlJob *job)
{
	const Applier *applier = job->applier;

	/* The hint for a failure looks for exclusions, which a full rollback would take away. */
	return applier->loading || applier->rules->options.tolerates_ddl_errors ||
		   excluded_in == applier->place.commit_lsn || job->record->may_be_missing ||
		   (job->tree && adjust_sequences(job->tree, false));
}

/* *survivable says whether the source transaction's earlier work outlived the error. */
static ErrorData *
run_once(DdlJob *job, bool *survivable)
{
	bool subtransaction = !job->top_level && needs_subtransaction(job);
	ErrorData *error;

	*survivable =
		subtransaction || (job->top_level && !job->applier->has_changes && !job->applier->loading);
	concurrent_begin(job);
	error = attempt(job, run_job, subtransaction);
	if (error && error_is_passing(error->sqlerrcode))
		ReThrowError(error);
	if (job->top_level && *survivable)
	{
		concurrent_end(job, error == NULL);
		applier_begin(job->applier);
		MemoryContextSwitchTo(job->context);
	}
	return error;
}

static bool
was_never_sent(const DdlJob *job, const ErrorData *error)
{
	return job->record->may_be_missing && (error->sqlerrcode == ERRCODE_UNDEFINED_TABLE ||
										   error->sqlerrcode == ERRCODE_UNDEFINED_OBJECT ||
										   error->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION);
}

static void
tolerate(const DdlJob *job, const ErrorRule *rule, const ErrorData *error)
{
	bool discard = rule->response == RESPONSE_DISCARD;

	stats_add(job->applier->replicat->name, COUNTER_ERRORS, 1);
	if (discard)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("replicat \"%s\" discarded a statement: %s", job->applier->replicat->name,
					   error->message),
				errdetail("The statement was: %s", ddl_mask_secrets(job->verdict->final_text)));
	journal(job, discard ? OUTCOME_DISCARDED : OUTCOME_IGNORED, rule->text, error);
}

static bool
run_under_rules(DdlJob *job)
{
	int retries = 0;
	bool survivable;
	ErrorData *error;

	while ((error = run_once(job, &survivable)) != NULL)
	{
		ErrorRule rule = rules_for_ddl_error(job->applier->rules, job->verdict, error->sqlerrcode);

		if (!survivable)
			abend(job, error, rule.text);
		if (was_never_sent(job, error))
		{
			journal(job, OUTCOME_IGNORED, "it names an object that was never replicated", NULL);
			return false;
		}
		if (error->sqlerrcode == ERRCODE_INVALID_PARAMETER_VALUE && !job->restart_sequences &&
			adjust_sequences(job->tree, false))
			job->restart_sequences = true;
		else if (retries++ < rule.max_retries)
		{
			stats_add_now(job->applier->replicat->name, COUNTER_RETRIED, 1);
			applier_pause(rule.retry_delay);
		}
		else if (rule.response == RESPONSE_ABEND)
			abend(job, error, rule.text);
		else
		{
			tolerate(job, &rule, error);
			return false;
		}
	}
	journal(job, OUTCOME_APPLIED, NULL, NULL);
	return true;
}

bool
outcome_of(DdlJob *job)
{
	ErrorData *error;

	/* It may have been skipped because it cannot even be judged. */
	if (is_skipped(job))
	{
		(void) attempt(job, judge_statement, true);
		journal(job, OUTCOME_SKIPPED, "skip_ddl", NULL);
		return false;
	}

	if ((error = attempt(job, judge_and_prepare, job->applier->loading)) != NULL)
		abend(job, error, NULL);
	if (job->tree == NULL)
	{
		excluded_in = job->applier->place.commit_lsn;
		journal(job, OUTCOME_EXCLUDED, NULL, NULL);
		return false;
	}
	if (judge_already_done(job))
	{
		if ((error = attempt(job, run_pass_on, job->applier->loading)) != NULL)
			abend(job, error, NULL);
		journal(job, OUTCOME_IGNORED, "source and target share one server", NULL);
		return false;
	}
	return run_under_rules(job);
}
