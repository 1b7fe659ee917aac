/*
 * rule_store.c
 *		Reading ddlgate.rule, and the cache of the extracts' rules.
 *
 * The tables are read as catalogs are, without the executor and under one catalog snapshot, which
 * in the output plugin is a historic one.  A process's rules are its definitions in the order of
 * their ids.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "store/catalog.h"
#include "store/rule_store.h"
#include "util/catalog_rows.h"

enum
{
	PROCESS_NAME = 1,
	PROCESS_KIND
};

enum
{
	RULE_ID = 1,
	RULE_PROCESS,
	RULE_DEFINITION
};

typedef struct Tables
{
	Relation processes;
	Relation rules;
	Snapshot snapshot;
} Tables;

typedef struct StoredRule
{
	int64 id;
	const char *process;
	char *definition;
} StoredRule;

static struct
{
	uint64 generation;
	MemoryContext context;
	List *rule_sets;
} extracts;

static Relation
open_table(const char *name)
{
	Oid relid = get_relname_relid(name, catalog_schema());

	return OidIsValid(relid) ? try_table_open(relid, AccessShareLock) : NULL;
}

/*
 * False if the extension is not here, or went while we waited for a lock.  DROP EXTENSION locks the
 * later table first, so we do too: a deadlock would fail a user's statement.
 */
static bool
open_tables(Tables *tables)
{
	tables->rules = catalog_installed() ? open_table("rule") : NULL;
	if (tables->rules == NULL)
		return false;
	tables->processes = open_table("process");
	if (tables->processes == NULL)
	{
		table_close(tables->rules, AccessShareLock);
		return false;
	}
	tables->snapshot = RegisterSnapshot(GetCatalogSnapshot(RelationGetRelid(tables->rules)));
	return true;
}

static void
close_tables(const Tables *tables)
{
	UnregisterSnapshot(tables->snapshot);
	table_close(tables->rules, AccessShareLock);
	table_close(tables->processes, AccessShareLock);
}

static int
compare_ids(const ListCell *a, const ListCell *b)
{
	int64 first = ((const StoredRule *) lfirst(a))->id;
	int64 second = ((const StoredRule *) lfirst(b))->id;

	return (first > second) - (first < second);
}

static List *
read_rules(const Tables *tables, const char *process)
{
	SysScanDesc scan =
		systable_beginscan(tables->rules, InvalidOid, false, tables->snapshot, 0, NULL);
	List *rules = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		StoredRule *rule;

		if (namestrcmp(DatumGetName(catalog_value(tables->rules, tuple, RULE_PROCESS)), process) !=
			0)
			continue;
		rule = palloc(sizeof(StoredRule));
		rule->id = DatumGetInt64(catalog_value(tables->rules, tuple, RULE_ID));
		rule->process = process;
		rule->definition =
			TextDatumGetCString(catalog_value(tables->rules, tuple, RULE_DEFINITION));
		rules = lappend(rules, rule);
	}
	systable_endscan(scan);
	list_sort(rules, compare_ids);
	return rules;
}

/* Only a row that was written by hand can fail to read. */
static void
describe_rule(void *argument)
{
	const StoredRule *rule = argument;

	errcontext("stored rule " INT64_FORMAT " of \"%s\", which ddlgate.set_params() can replace",
			   rule->id, rule->process);
}

static void
compile_rule(RuleSet *rules, StoredRule *rule)
{
	ErrorContextCallback context = {error_context_stack, describe_rule, rule};

	error_context_stack = &context;
	rules_read(rules, &(ParamText){.text = rule->definition, .origin = PARAMS_STORED});
	error_context_stack = context.previous;
}

static RuleSet *
compile_process(const Tables *tables, const char *process, ProcessKind kind)
{
	RuleSet *rules = rules_create(process, kind, get_database_name(MyDatabaseId));
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate stored rules", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	List *stored = read_rules(tables, rules->process);

	foreach_ptr (StoredRule, rule, stored)
		compile_rule(rules, rule);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return rules;
}

/* The RuleSet of that process, or of every extract if process is NULL. */
static List *
load(const char *process)
{
	List *rule_sets = NIL;
	Tables tables;
	SysScanDesc scan;
	HeapTuple tuple;

	if (!open_tables(&tables))
		return NIL;
	scan = systable_beginscan(tables.processes, InvalidOid, false, tables.snapshot, 0, NULL);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		const char *name =
			NameStr(*DatumGetName(catalog_value(tables.processes, tuple, PROCESS_NAME)));
		ProcessKind kind = DatumGetChar(catalog_value(tables.processes, tuple, PROCESS_KIND)) == 'e'
							   ? PROCESS_EXTRACT
							   : PROCESS_REPLICAT;

		if (process != NULL ? strcmp(name, process) == 0 : kind == PROCESS_EXTRACT)
			rule_sets = lappend(rule_sets, compile_process(&tables, name, kind));
	}
	systable_endscan(scan);
	close_tables(&tables);
	return rule_sets;
}

RuleSet *
rule_store_load(const char *process)
{
	List *rule_sets = load(process);

	return rule_sets != NIL ? linitial(rule_sets) : NULL;
}

void
process_report_missing(const char *name)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("process \"%s\" does not exist", name),
			errhint("The view ddlgate.status lists the extracts and replicats."));
}

RuleSet *
rule_store_require(const char *process)
{
	RuleSet *rules = rule_store_load(process);

	if (rules == NULL)
		process_report_missing(process);
	return rules;
}

/*
 * The new cache hangs under the transaction until it is whole, so an error frees it; the old one
 * goes there afterwards, since callers further up may still be reading it.
 */
static void
reload_extracts(void)
{
	uint64 wanted = catalog_generation();
	MemoryContext context =
		AllocSetContextCreate(CurTransactionContext, "ddlgate rules", ALLOCSET_START_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	List *rule_sets = load(NULL);

	MemoryContextSwitchTo(caller);
	MemoryContextSetParent(context, CacheMemoryContext);
	if (extracts.context != NULL)
		MemoryContextSetParent(extracts.context, TopTransactionContext);
	extracts.context = context;
	extracts.rule_sets = rule_sets;
	extracts.generation = wanted;
}

List *
rule_store_extracts(void)
{
	if (!catalog_installed())
		return NIL;
	if (extracts.generation != catalog_generation())
		reload_extracts();
	return extracts.rule_sets;
}
