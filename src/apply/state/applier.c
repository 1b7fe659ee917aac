/*
 * applier.c
 *		The state of a replicat's worker.
 */
#include "postgres.h"

#include "access/parallel.h"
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

#include "apply/state/applier.h"
#include "capture/fence.h"
#include "publish/stamping.h"
#include "publish/wal_message.h"
#include "store/catalog.h"
#include "store/rule_store.h"

Applier *MyApplier = NULL;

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

/* They go with the transaction, unless the caller adopts them. */
static RuleSet *
read_rules(Applier *applier)
{
	uint64 generation = catalog_generation();
	MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);
	RuleSet *rules = rule_store_load(applier->name);

	MemoryContextSwitchTo(caller);
	if (rules == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("replicat \"%s\" does not exist", applier->name));
	applier->rules_generation = generation;
	return rules;
}

static void
forget_provenance(Applier *applier)
{
	if (applier->link.provenance == NULL)
		return;
	list_free_deep(applier->link.provenance->path);
	pfree(applier->link.provenance);
	applier->link.provenance = NULL;
}

static void
adopt_rules(Applier *applier, RuleSet *rules)
{
	RuleSet *old = applier->rules;

	MemoryContextSetParent(rules->context, applier->context);
	applier->rules = rules;
	applier->rules_serial++;
	forget_provenance(applier);
	if (old != NULL)
		MemoryContextDelete(old->context);
}

Applier *
applier_create_aside(const Replicat *replicat)
{
	MemoryContext context = CurrentMemoryContext;
	Applier *applier = palloc0(sizeof(Applier));
	RuleSet *rules;

	Assert(IsTransactionState());
	applier->name = replicat->name;
	applier->context = context;
	applier->run_as = find_run_as(replicat);
	rules = read_rules(applier);
	applier->change_context = AllocSetContextCreate(context, "ddlgate row", ALLOCSET_DEFAULT_SIZES);
	applier->statement_context =
		AllocSetContextCreate(context, "ddlgate statement", ALLOCSET_DEFAULT_SIZES);
	applier->buffer_context =
		AllocSetContextCreate(context, "ddlgate insert buffer", INSERT_BUFFER_SIZE,
							  ALLOCSET_DEFAULT_INITSIZE, INSERT_BUFFER_SIZE);
	applier->transaction_context =
		AllocSetContextCreate(context, "ddlgate transaction", ALLOCSET_DEFAULT_SIZES);
	adopt_rules(applier, rules);
	return applier;
}

Applier *
applier_create(const Replicat *replicat)
{
	SetConfigOption("session_replication_role", "replica", PGC_SUSET, PGC_S_OVERRIDE);
	if (GetConfigOption("transaction_timeout", true, false))
		SetConfigOption("transaction_timeout", "0", PGC_SUSET, PGC_S_OVERRIDE);
	fence_exempt(true);
	stamping_exempt(true);
	return MyApplier = applier_create_aside(replicat);
}

void
applier_report_start(const Applier *applier)
{
	journal_rules(applier->rules);
	journal_report(applier->name, applier->rules->options.target_ddl_notify
									  ? "Target DDL Notification is enabled (TARGETDDLNOTIFY)"
									  : "Target DDL Notification is disabled (NOTARGETDDLNOTIFY)");
}

void
applier_reset_link(Applier *applier, MemoryContext context)
{
	applier->link = (ApplyLink){.context = context};
}

void
applier_reset_transaction(Applier *applier, bool rolled_back)
{
	if (rolled_back)
	{
		/* The last commit may have kept the role and settings of a CONCURRENTLY command. */
		SetUserIdAndSecContext(GetSessionUserId(), 0);
		ResetAllOptions();
		applier->ddl_serial += applier->txn.has_applied_ddl;
	}
	Assert(rolled_back ||
		   (applier->txn.open.context == NULL && !OidIsValid(applier->txn.role.in_effect)));
	MemoryContextReset(applier->transaction_context);
	MemoryContextReset(applier->buffer_context);
	applier->txn = (ApplyTransaction){0};
}

void
applier_forget_open_tables(Applier *applier)
{
	MemoryContextReset(applier->buffer_context);
	applier->txn.open = (OpenTables){0};
	applier->txn.role.in_effect = InvalidOid;
}

bool
applier_rules_are_stale(const Applier *applier)
{
	AcceptInvalidationMessages();
	return applier->rules_generation != catalog_generation();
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

/* A change to another process's rules is announced too, and must not disturb this one's caches. */
void
applier_refresh_rules(Applier *applier)
{
	MemoryContext caller = CurrentMemoryContext;
	RuleSet *rules;

	Assert(!IsTransactionState());
	if (!applier_rules_are_stale(applier))
		return;
	StartTransactionCommand();
	rules = read_rules(applier);
	if (!starts_with(rules->definitions, applier->rules->definitions) ||
		list_length(rules->definitions) != list_length(applier->rules->definitions))
	{
		adopt_rules(applier, rules);
		journal_rules(rules);
	}
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
}

bool
applier_has_path(const Applier *applier, List *path)
{
	return applier->link.provenance &&
		   list_length(applier->link.provenance->path) == list_length(path) + 1 &&
		   starts_with(applier->link.provenance->path, path);
}

void
applier_set_path(Applier *applier, List *path)
{
	MemoryContext caller = MemoryContextSwitchTo(applier->link.context);
	Provenance *provenance = palloc0(sizeof(Provenance));

	foreach_ptr (const char, step, path)
		provenance->path = lappend(provenance->path, pstrdup(step));
	provenance->path = lappend(provenance->path, pstrdup(applier->link.source->database_identity));
	provenance->tag = applier->rules->options.tag;
	provenance->notag = applier->rules->options.notag;
	forget_provenance(applier);
	applier->link.provenance = provenance;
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
	}
	if (!XLogLogicalInfoActive() || applier->link.provenance == NULL ||
		(TransactionIdIsValid(applier->txn.marked_xid) &&
		 applier->txn.marked_xid == GetTopTransactionIdIfAny()))
		return;
	initStringInfo(&payload);
	wire_put_provenance(&payload, applier->link.provenance);
	wal_message_write(WAL_MESSAGE_PROVENANCE, NULL, &payload);
	pfree(payload.data);
	applier->txn.marked_xid = GetTopTransactionId();
}

void
applier_turn_to(Applier *applier, const WireTransaction *transaction)
{
	applier->txn.place = (StreamPlace){.commit_lsn = transaction->commit_lsn};
	applier->txn.xid = transaction->xid;
	applier->txn.circumstances = (Circumstances){applier->name, transaction->xid,
												 transaction->commit_lsn, transaction->commit_time};
}

bool
places_hold(List *places, StreamPlace place)
{
	foreach_ptr (const StreamPlace, listed, places)
	{
		if (listed->commit_lsn == place.commit_lsn && listed->statement == place.statement)
			return true;
	}
	return false;
}

static const char *
keep(const char *text)
{
	return text ? pstrdup(text) : NULL;
}

void
applier_note_failure(Applier *applier, const HistoryEntry *entry, int statement)
{
	MemoryContext caller = MemoryContextSwitchTo(applier->link.context);
	HistoryEntry *copy = palloc(sizeof(HistoryEntry));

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
	applier->link.failure = copy;
	applier->link.failed_statement = statement;
	MemoryContextSwitchTo(caller);
}

void
applier_divert(Applier *applier, Diversion diversion)
{
	if (applier->diversion.error != NULL)
	{
		pfree(unconstify(char *, applier->diversion.error));
		pfree(unconstify(char *, applier->diversion.rule));
	}
	applier->diversion = diversion;
	applier->diversion.error = MemoryContextStrdup(applier->context, diversion.error);
	applier->diversion.rule = MemoryContextStrdup(applier->context, diversion.rule);
	applier->link.wants_replay = true;
}

/* The server offers this only to a parallel worker, which takes its leader's clock. */
void
applier_set_clock(TimestampTz transaction_time, TimestampTz statement_time)
{
	int number = ParallelWorkerNumber;

	ParallelWorkerNumber = 0;
	SetParallelStartTimestamps(transaction_time, statement_time);
	ParallelWorkerNumber = number;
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
