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
#include "apply/lines/discards.h"
#include "apply/state/events.h"
#include "secrets/secrets.h"
#include "shmem/stats.h"
#include "util/subtransaction.h"

typedef void (*JobStep)(DdlJob *job);

typedef struct Attempt
{
	DdlJob *job;
	JobStep step;
} Attempt;

static void
run_step(const void *argument)
{
	const Attempt *attempt = argument;

	PushActiveSnapshot(GetTransactionSnapshot());
	attempt->step(attempt->job);
	if (ActiveSnapshotSet())
		PopActiveSnapshot();
}

static ErrorData *
try_in_transaction(const Attempt *attempt)
{
	ErrorData *volatile error = NULL;

	PG_TRY();
	{
		run_step(attempt);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(attempt->job->context);
		error = CopyErrorData();
		FlushErrorState();
		AbortOutOfAnyTransaction();
		StartTransactionCommand();
	}
	PG_END_TRY();
	return error;
}

/*
 * Run a step and return its error, if any, once that is rolled back.  Without a subtransaction
 * the whole transaction is, and a new one is open.
 */
static ErrorData *
attempt(DdlJob *job, JobStep step, bool subtransaction)
{
	ErrorData *error;

	MemoryContextSwitchTo(job->context);
	error = subtransaction ? subtransaction_try(run_step, &(Attempt){job, step})
						   : try_in_transaction(&(Attempt){job, step});
	MemoryContextSwitchTo(job->context);
	if (error != NULL)
	{
		job->applier->txn.refill = NULL;
		applier_forget_open_tables(job->applier);
		session_leave(job, true);
	}
	return error;
}

static HistoryEntry
history_of(const DdlJob *job, Outcome outcome, const char *rule, const ErrorData *error)
{
	return (HistoryEntry){.process = job->applier->name,
						  .source_lsn = job->applier->txn.place.commit_lsn,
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

	/* A concurrent detach is entered at its second step, unless the first went wrong. */
	if (job->record->begins_detach && (outcome == OUTCOME_APPLIED || outcome == OUTCOME_EXCLUDED))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	if (job->verdict)
		journal_verdict(&entry, job->verdict);
	else
		journal_history(&entry);
	PopActiveSnapshot();
}

/* A lock timeout passes too, unless a rule names it.  One for errors in general does not count. */
static bool
is_passing(const DdlJob *job, const ErrorData *error)
{
	const RuleSet *rules = job->applier->rules;

	if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
		return error_is_passing(error->sqlerrcode);
	return job->tree == NULL ||
		   rules_for_ddl_error(rules, job->verdict, error->sqlerrcode).text ==
			   rules_for_ddl_error(rules, job->verdict, ERRCODE_SUCCESSFUL_COMPLETION).text;
}

static void
abend(const DdlJob *job, ErrorData *error, const char *rule)
{
	HistoryEntry entry = history_of(job, OUTCOME_FAILED, rule, error);
	const char *text = entry.final_statement ? entry.final_statement : entry.statement;

	if (is_passing(job, error))
		ReThrowError(error);
	foreach_ptr (const ObjectVerdict, object, job->verdict ? job->verdict->objects : NIL)
	{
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

static StreamPlace
place_of(const DdlJob *job)
{
	return (StreamPlace){job->applier->txn.place.commit_lsn, job->number};
}

/* Subtransactions slow every snapshot on the server once there are many, so use few. */
static bool
needs_subtransaction(const DdlJob *job)
{
	const Applier *applier = job->applier;

	/* The hint for a failure looks for exclusions, which a full rollback would take away. */
	return applier->link.loading || applier->link.awaits != AWAITS_NOTHING ||
		   applier->rules->options.tolerates_ddl_errors || applier->txn.has_excluded_ddl ||
		   job->record->may_be_missing || (job->tree && adjust_sequences(job->tree, false));
}

/*
 * A new enum label can be used in its own transaction only if no subtransaction made its type.  So
 * a statement that may make either gets one only in a replay, after it has failed without.
 */
static bool
shuns_subtransaction(const DdlJob *job)
{
	return (IsA(job->tree, CreateEnumStmt) || IsA(job->tree, AlterEnumStmt) ||
			IsA(job->tree, CreateExtensionStmt) || IsA(job->tree, AlterExtensionStmt)) &&
		   !job->applier->link.loading &&
		   !places_hold(job->applier->replayed_statements, place_of(job));
}

static void
ask_for_replay(const DdlJob *job, ErrorData *error)
{
	Applier *applier = job->applier;
	StreamPlace *place = MemoryContextAlloc(applier->context, sizeof(StreamPlace));

	*place = place_of(job);
	if (applier->replayed_statements != NIL &&
		((StreamPlace *) linitial(applier->replayed_statements))->commit_lsn != place->commit_lsn)
	{
		list_free_deep(applier->replayed_statements);
		applier->replayed_statements = NIL;
	}
	MemoryContextSwitchTo(applier->context);
	applier->replayed_statements = lappend(applier->replayed_statements, place);
	applier->link.wants_replay = true;
	ReThrowError(error);
}

/* *survivable says whether the source transaction's earlier work outlived the error. */
static ErrorData *
run_once(DdlJob *job, bool *survivable)
{
	bool needed = !job->top_level && needs_subtransaction(job);
	bool subtransaction = needed && !shuns_subtransaction(job);
	ErrorData *error;

	*survivable = subtransaction ||
				  (job->top_level && !job->applier->txn.has_changes && !job->applier->link.loading);
	concurrent_begin(job);
	error = attempt(job, job->has_only_history ? run_for_history : run_job, subtransaction);
	if (error && is_passing(job, error))
		ReThrowError(error);
	if (error && needed && !subtransaction)
		ask_for_replay(job, error);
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

	stats_add(job->applier->name, COUNTER_ERRORS, 1);
	if (discard)
		ereport(
			WARNING, errcode(error->sqlerrcode),
			errmsg("replicat \"%s\" discarded a statement: %s", job->applier->name, error->message),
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
		if (unfilled_make_way(job, error))
			continue;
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
			stats_add_now(job->applier->name, COUNTER_RETRIED, 1);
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

static bool
is_taken_by_event(const DdlJob *job)
{
	EventActions actions = job->record->actions | verdict_actions(job->verdict);
	ErrorResponse response =
		actions != 0 ? events_fire(job->applier, actions, job->number,
								   psprintf("the statement: %s", job->verdict->final_text))
					 : RESPONSE_ABEND;

	if (response != RESPONSE_ABEND)
		journal(job, response == RESPONSE_DISCARD ? OUTCOME_DISCARDED : OUTCOME_IGNORED,
				"EVENTACTIONS", NULL);
	if (response == RESPONSE_DISCARD)
		(void) discards_keep_statement(job->applier, job->verdict->final_text,
									   "EVENTACTIONS (DISCARD)");
	return response != RESPONSE_ABEND;
}

bool
outcome_of(DdlJob *job)
{
	ErrorData *error;

	/* It may have been skipped because it cannot even be judged. */
	if (places_hold(job->applier->link.replicat->skips, place_of(job)))
	{
		(void) attempt(job, judge_statement, true);
		journal(job, OUTCOME_SKIPPED, "skip_ddl", NULL);
		return false;
	}

	if ((error = attempt(job, judge_and_prepare, job->applier->link.loading)) != NULL)
		abend(job, error, NULL);
	if (job->tree == NULL)
	{
		job->applier->txn.has_excluded_ddl = true;
		journal(job, OUTCOME_EXCLUDED, NULL, NULL);
		return false;
	}
	if (is_taken_by_event(job))
		return false;
	if (judge_already_done(job))
	{
		if ((error = attempt(job, run_pass_on, job->applier->link.loading)) != NULL)
			abend(job, error, NULL);
		journal(job, OUTCOME_IGNORED, "source and target share one server", NULL);
		return false;
	}
	return run_under_rules(job) && !job->has_only_history;
}
