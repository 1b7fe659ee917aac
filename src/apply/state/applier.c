/*
 * applier.c
 *		What every part of apply knows of the replicat and of the transaction in hand.
 *
 * An Applier lasts as long as its worker, through every reconnection.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "apply/rows/rows.h"
#include "apply/state/applier.h"
#include "publish/wal_message.h"
#include "store/rule_store.h"
#include "wire/record.h"

/* Whatever the target's defaults are, values are read the way that the source writes them. */
static const Setting session_settings[] = {
	{"session_replication_role", "replica"},
	{"search_path", "pg_catalog"},
	{"default_transaction_isolation", "read committed"},
	{"default_transaction_read_only", "off"},
	{"transaction_timeout", "0"},
	{"intervalstyle", "postgres"},
	{"array_nulls", "on"},
	{"xmloption", "content"},
	{"extra_float_digits", "3"},
};

static struct
{
	MemoryContext context;
	HistoryEntry *entry;
	int statement;
} failure;

static TransactionId marked_xid;

static void
set_up_session(void)
{
	for (size_t i = 0; i < lengthof(session_settings); i++)
		if (GetConfigOption(session_settings[i].name, true, false))
			SetConfigOption(session_settings[i].name, session_settings[i].value, PGC_SUSET,
							PGC_S_OVERRIDE);
}

void
applier_reset_session(void)
{
	SetUserIdAndSecContext(GetSessionUserId(), 0);
	ResetAllOptions();
}

static Oid
find_run_as(const Replicat *replicat)
{
	Oid role = replicat->run_as ? get_role_oid(replicat->run_as, true) : InvalidOid;

	if (replicat->run_as && !OidIsValid(role))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("run_as role \"%s\" does not exist", replicat->run_as),
				errhint("Create it, or name another with ddlgate.alter_replicat()."));
	return role;
}

/* In a memory context of their own, which is the transaction's until the caller adopts it. */
static RuleSet *
read_rules(Applier *applier, MemoryContext *home)
{
	uint64 generation = rule_store_generation();
	MemoryContext caller;
	RuleSet *rules;

	*home = AllocSetContextCreate(CurTransactionContext, "ddlgate replicat rules",
								  ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(*home);
	rules = rule_store_load(applier->replicat->name);
	MemoryContextSwitchTo(caller);
	if (rules == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("replicat \"%s\" does not exist", applier->replicat->name));
	applier->rules_generation = generation;
	return rules;
}

static void
forget_provenance(Applier *applier)
{
	if (applier->provenance == NULL)
		return;
	list_free_deep(applier->provenance->path);
	pfree(applier->provenance);
	applier->provenance = NULL;
}

static void
adopt_rules(Applier *applier, RuleSet *rules, MemoryContext home)
{
	MemoryContext old = applier->rules_context;

	MemoryContextSetParent(home, applier->context);
	applier->rules_context = home;
	applier->rules = rules;
	if (old == NULL)
		return;
	rows_forget_rules();
	forget_provenance(applier);
	MemoryContextDelete(old);
}

Applier *
applier_create(Replicat *replicat)
{
	Applier *applier = palloc0(sizeof(Applier));
	MemoryContext home;
	RuleSet *rules;

	set_up_session();
	applier->context = CurrentMemoryContext;
	applier->replicat = replicat;
	applier->run_as = find_run_as(replicat);
	rules = read_rules(applier, &home);
	adopt_rules(applier, rules, home);
	return applier;
}

bool
applier_rules_are_stale(const Applier *applier)
{
	AcceptInvalidationMessages();
	return applier->rules_generation != rule_store_generation();
}

static bool
starts_with(List *strings, List *prefix)
{
	ListCell *left;
	ListCell *right;

	forboth (left, strings, right, prefix)
		if (strcmp(lfirst(left), lfirst(right)) != 0)
			return false;
	return list_length(strings) >= list_length(prefix);
}

void
applier_report_start(const Applier *applier)
{
	journal_rules(applier->rules);
	journal_report(applier->rules->process,
				   applier->rules->options.target_ddl_notify
					   ? "Target DDL Notification is enabled (TARGETDDLNOTIFY)"
					   : "Target DDL Notification is disabled (NOTARGETDDLNOTIFY)");
}

/* A change to another process's rules is announced too, and must not disturb this one's caches. */
void
applier_refresh_rules(Applier *applier)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext home;
	RuleSet *rules;

	if (!applier_rules_are_stale(applier))
		return;
	StartTransactionCommand();
	rules = read_rules(applier, &home);
	if (!starts_with(rules->definitions, applier->rules->definitions) ||
		list_length(rules->definitions) != list_length(applier->rules->definitions))
	{
		adopt_rules(applier, rules, home);
		journal_rules(rules);
	}
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
}

bool
applier_has_path(const Applier *applier, List *path)
{
	return applier->provenance && list_length(applier->provenance->path) == list_length(path) + 1 &&
		   starts_with(applier->provenance->path, path);
}

void
applier_set_path(Applier *applier, List *path)
{
	MemoryContext caller = MemoryContextSwitchTo(applier->context);
	Provenance *provenance = palloc0(sizeof(Provenance));
	ListCell *cell;

	foreach (cell, path)
		provenance->path = lappend(provenance->path, pstrdup(lfirst(cell)));
	provenance->path = lappend(provenance->path, pstrdup(applier->source_identity));
	provenance->tag = applier->rules->options.tag;
	provenance->notag = applier->rules->options.notag;
	forget_provenance(applier);
	applier->provenance = provenance;
	MemoryContextSwitchTo(caller);
}

void
applier_begin(Applier *applier)
{
	StringInfoData payload;

	if (!IsTransactionState())
	{
		SetCurrentStatementStartTimestamp();
		StartTransactionCommand();
		applier->has_changes = false;
	}
	if (!XLogLogicalInfoActive() || applier->provenance == NULL ||
		(TransactionIdIsValid(marked_xid) && marked_xid == GetTopTransactionIdIfAny()))
		return;
	initStringInfo(&payload);
	wire_put_provenance(&payload, applier->provenance);
	wal_message_write(WAL_MESSAGE_PROVENANCE, NULL, &payload);
	pfree(payload.data);
	marked_xid = GetTopTransactionId();
}

static const char *
keep(const char *text)
{
	return text ? MemoryContextStrdup(failure.context, text) : NULL;
}

void
applier_note_failure(Applier *applier, const HistoryEntry *entry, int statement)
{
	HistoryEntry *copy;

	applier_clear_failure();
	failure.context =
		AllocSetContextCreate(applier->context, "ddlgate failure", ALLOCSET_SMALL_SIZES);
	copy = MemoryContextAlloc(failure.context, sizeof(HistoryEntry));
	*copy = (HistoryEntry){.process = keep(entry->process),
						   .source_lsn = entry->source_lsn,
						   .role = keep(entry->role),
						   .optype = keep(entry->optype),
						   .objtype = keep(entry->objtype),
						   .objname = keep(entry->objname),
						   .scope = keep(entry->scope),
						   .outcome = entry->outcome,
						   .rule = keep(entry->rule),
						   .statement = keep(entry->statement),
						   .final_statement = keep(entry->final_statement),
						   .error = keep(entry->error)};
	failure.entry = copy;
	failure.statement = statement;
}

const HistoryEntry *
applier_failure(int *statement)
{
	*statement = failure.statement;
	return failure.entry;
}

void
applier_clear_failure(void)
{
	if (failure.context)
		MemoryContextDelete(failure.context);
	memset(&failure, 0, sizeof(failure));
}

void
applier_pause(int seconds)
{
	TimestampTz until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), seconds * (int64) 1000);
	long left;

	while ((left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), until)) > 0)
	{
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, left,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

bool
error_is_passing(int sqlstate)
{
	switch (ERRCODE_TO_CATEGORY(sqlstate))
	{
		case ERRCODE_CONNECTION_EXCEPTION:
			return sqlstate != ERRCODE_PROTOCOL_VIOLATION;
		case ERRCODE_INSUFFICIENT_RESOURCES:
			return sqlstate != ERRCODE_CONFIGURATION_LIMIT_EXCEEDED;
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_OPERATOR_INTERVENTION:
			return true;
		default:
			return sqlstate == ERRCODE_IO_ERROR;
	}
}
