/*
 * row_error.c
 *		Saying which row failed, and what REPERROR makes of it.
 *
 * A label costs a row next to nothing: it points at the key as it came on the wire, and becomes
 * text only after an error.  That may be before the rollback, so it must not touch the catalogs.
 */
#include "postgres.h"

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_target.h"
#include "apply/rows/row_error.h"
#include "shmem/stats.h"
#include "util/subtransaction.h"

void
row_label(Applier *applier, const RowTable *table, const char *optype, const WireValue *row)
{
	applier->txn.label.table = table;
	applier->txn.label.table_hides = table->sent.has_excepted;
	applier->txn.label.optype = optype;
	applier->txn.label.nvalues = row != NULL ? table->nshown : 0;
	for (int i = 0; i < applier->txn.label.nvalues; i++)
	{
		WireValue *value = &applier->txn.label.values[i];

		*value = row[table->shown[i].column];
		if (value->kind == WIRE_VALUE_PRESENT && value->length > WIRE_LONGEST_SHOWN_VALUE)
			value->kind = WIRE_VALUE_UNSENT;
	}
}

static const char *
convert_value(const Applier *applier, const ShownColumn *shown, const WireValue *value)
{
	StringInfoData bytes = {.data = (char *) value->data, .len = value->length};

	if (!applier->txn.label.table->wire.columns[shown->column].binary)
	{
		/* Converting between two other encodings would take the catalogs. */
		int encoding = GetDatabaseEncoding();

		if (applier->link.source->encoding != encoding && !pg_is_ascii(value->data))
			return NULL;
		return pg_verify_mbstr(encoding, value->data, value->length, true) ? value->data : NULL;
	}
	return OidOutputFunctionCall(shown->output,
								 OidReceiveFunctionCall(shown->receive, &bytes, InvalidOid, -1));
}

/* The value may be the very thing that failed, and that error must not give way to another. */
static const char *
show_value(const Applier *applier, const ShownColumn *shown, const WireValue *value)
{
	MemoryContext caller = CurrentMemoryContext;
	const char *volatile text = NULL;

	if (value->kind != WIRE_VALUE_PRESENT)
		return value->kind == WIRE_VALUE_NULL ? "null" : "...";
	PG_TRY();
	{
		text = convert_value(applier, shown, value);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		FlushErrorState();
	}
	PG_END_TRY();
	return text != NULL ? text : "...";
}

char *
row_label_text(const Applier *applier)
{
	const RowTable *table = applier->txn.label.table;
	StringInfoData names;
	StringInfoData values;

	if (applier->txn.label.nvalues == 0)
		return psprintf("%s of %s", applier->txn.label.optype, table->name);
	initStringInfo(&names);
	initStringInfo(&values);
	for (int i = 0; i < applier->txn.label.nvalues; i++)
	{
		const ShownColumn *shown = &table->shown[i];
		const char *comma = i > 0 ? ", " : "";

		appendStringInfo(&names, "%s%s", comma,
						 quote_identifier(table->wire.columns[shown->column].name));
		appendStringInfo(&values, "%s%s", comma,
						 show_value(applier, shown, &applier->txn.label.values[i]));
	}
	return psprintf("%s of %s, key (%s)=(%s)", applier->txn.label.optype, table->name, names.data,
					values.data);
}

char *
row_error_text(const ErrorData *error)
{
	return psprintf("%s (SQLSTATE %s)%s%s", error->message, unpack_sql_state(error->sqlerrcode),
					error->detail != NULL ? ": " : "", error->detail != NULL ? error->detail : "");
}

static HistoryEntry
history_entry(const Applier *applier, const ErrorData *error)
{
	const TableRules *rules = linitial(applier->txn.label.table->rules);

	return (HistoryEntry){
		.process = applier->name,
		.source_lsn = applier->txn.place.commit_lsn,
		.optype = applier->txn.label.optype,
		.objtype = "TABLE",
		.objname = relation_label(rules->target),
		.scope = scope_name(SCOPE_MAPPED),
		.outcome = OUTCOME_FAILED,
		.statement = row_label_text(applier),
		.error = row_error_text(error),
	};
}

static char *
next_step(const Applier *applier, const ErrorData *error)
{
	const char *name = applier->name;
	const char *mend = error->hint;

	if (mend == NULL && applier->txn.label.table_hides &&
		ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
		mend =
			"If the constraint is on a column that the extract withholds or masks, drop it here; DDLOPTIONS PRUNEDEPENDENCIES there leaves out new ones.  Else mend the target's rows.";
	else if (mend == NULL && (error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION ||
							  error->sqlerrcode == ERRCODE_NO_DATA_FOUND))
		mend = "Mend the target's rows, or add HANDLECOLLISIONS or a REPERROR rule.";
	else if (mend == NULL)
		mend = "Mend the target table, or add a REPERROR rule.";
	if (applier->link.loading)
		return psprintf("%s Then call ddlgate.start_replicat('%s').", mend, name);
	return psprintf("%s Then call ddlgate.start_replicat('%s'), or leave the whole transaction "
					"out with ddlgate.skip_transaction('%s').",
					mend, name, name);
}

/* The history row of an error, whose process is NULL if it gets none. */
static HistoryEntry
take_blame(Applier *applier, ErrorData *error)
{
	HistoryEntry entry = {0};

	if (applier->txn.has_trusted_insert && error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION)
	{
		applier->distrusts_inserts = true;
		error->sqlerrcode = ERRCODE_T_R_SERIALIZATION_FAILURE;
	}

	/* A lock timeout delays a row whatever REPERROR says of errors in general. */
	if (applier->txn.label.table != NULL && !applier->link.halts &&
		!error_is_passing(error->sqlerrcode) && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
		entry = history_entry(applier, error);
	applier->txn.label.table = NULL;
	return entry;
}

static void __attribute__((noreturn))
raise_again(Applier *applier, ErrorData *error, const HistoryEntry *entry)
{
	if (entry->process != NULL && applier == MyApplier)
	{
		error->hint = next_step(applier, error);
		error->context =
			psprintf("applying %s%s%s", entry->statement, error->context != NULL ? "\n" : "",
					 error->context != NULL ? error->context : "");
		applier_note_failure(applier, entry, 0);
	}
	ReThrowError(error);
}

void
row_run_labeled(Applier *applier, RowWork work, const void *argument)
{
	MemoryContext caller = CurrentMemoryContext;

	PG_TRY();
	{
		work(applier, argument);
	}
	PG_CATCH();
	{
		HistoryEntry entry;
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		entry = take_blame(applier, error);
		raise_again(applier, error, &entry);
	}
	PG_END_TRY();
	applier->txn.label.table = NULL;
}

void
row_tolerate(Applier *applier, const RowFailure *failure)
{
	HistoryEntry entry = failure->entry;
	bool discarded = failure->rule.response == RESPONSE_DISCARD;

	entry.outcome = discarded ? OUTCOME_DISCARDED : OUTCOME_IGNORED;
	entry.rule = failure->rule.text;
	if (discarded)
		ereport(WARNING, (errmsg("replicat \"%s\" discarded %s", applier->name, entry.statement),
						  errdetail_internal("%s", entry.error)));
	PushActiveSnapshot(GetTransactionSnapshot());
	journal_history(&entry);
	PopActiveSnapshot();
	stats_add(applier->name, COUNTER_ERRORS, failure->error != NULL);
	stats_add(applier->name, discarded ? COUNTER_DISCARDED : COUNTER_IGNORED, 1);
}

void
row_abend(Applier *applier, RowFailure *failure)
{
	ErrorResponse response = failure->rule.response;

	/* A load has no transactions of the source's. */
	if ((response == RESPONSE_TRANSDISCARD || response == RESPONSE_TRANSEXCEPTION) &&
		!applier->link.loading)
		applier_divert(applier, (Diversion){applier->txn.place.commit_lsn,
											response == RESPONSE_TRANSDISCARD ? RESPONSE_DISCARD
																			  : RESPONSE_EXCEPTION,
											false, failure->error->sqlerrcode, failure->entry.error,
											failure->rule.text});
	failure->entry.rule = failure->rule.text;
	raise_again(applier, failure->error, &failure->entry);
}

static bool
is_tolerated(ErrorRule rule)
{
	return rule.response == RESPONSE_IGNORE || rule.response == RESPONSE_DISCARD ||
		   rule.response == RESPONSE_EXCEPTION;
}

typedef struct Attempt
{
	Applier *applier;
	RowWork work;
	const void *argument;
} Attempt;

static void
run_attempt(const void *argument)
{
	const Attempt *attempt = argument;

	attempt->work(attempt->applier, attempt->argument);
	attempt->applier->txn.label.table = NULL;
}

void
row_attempt(Applier *applier, RowWork work, const void *argument, RowFailure *failure)
{
	for (int retries = 0;; retries++)
	{
		ErrorData *error = subtransaction_try(run_attempt, &(Attempt){applier, work, argument});
		const RowTable *table = applier->txn.label.table;
		HistoryEntry entry;
		ErrorRule rule;

		if (error == NULL)
			return;
		entry = take_blame(applier, error);
		applier_forget_open_tables(applier);
		if (entry.process == NULL)
			ReThrowError(error);

		rule = rules_for_row_error(applier->rules, row_table_line(table), error->sqlerrcode);
		if (retries >= rule.max_retries)
		{
			*failure = (RowFailure){rule, entry, error};
			if (!is_tolerated(rule))
				row_abend(applier, failure);
			return;
		}
		stats_add_now(applier->name, COUNTER_RETRIED, 1);
		applier_pause(rule.retry_delay);
	}
}

void
row_not_found(Applier *applier, Relation relation, RowFailure *failure)
{
	ErrorRule rule = rules_for_row_error(applier->rules, row_table_line(applier->txn.label.table),
										 ERRCODE_NO_DATA_FOUND);
	ErrorData *error = palloc0(sizeof(ErrorData));

	*error =
		(ErrorData){.elevel = ERROR,
					.sqlerrcode = ERRCODE_NO_DATA_FOUND,
					.message = psprintf("no such row in table %s", row_relation_name(relation))};
	if (!is_tolerated(rule) || rule.max_retries > 0 || applier != MyApplier)
		ereport(ERROR, (errcode(error->sqlerrcode), errmsg_internal("%s", error->message)));
	*failure = (RowFailure){rule, history_entry(applier, error), error};
}

RowFailure
row_event(const Applier *applier, ErrorResponse response, const char *option)
{
	RowFailure event = {{response, .text = option},
						history_entry(applier, &(ErrorData){.message = ""})};

	event.entry.error =
		psprintf("%s (%s)", option, response == RESPONSE_DISCARD ? "DISCARD" : "IGNORE");
	return event;
}
