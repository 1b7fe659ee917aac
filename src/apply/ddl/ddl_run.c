/*
 * ddl_run.c
 *		One attempt at a statement, and passing it on to this database's own extracts.
 *
 * Capture stands aside while a replicat runs a statement, because what runs is not quite what
 * should travel on: a default may have become a literal, a table may have been emptied first.
 * The statement is published from here, under its mapped names and with the first source's facts.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/ddl/ddl_detach.h"
#include "apply/ddl/ddl_job.h"
#include "apply/ddl/ddl_values.h"
#include "apply/ddl/refill.h"
#include "apply/heap/row_role.h"
#include "apply/rows/rerouted.h"
#include "ddl/clauses.h"
#include "mapping/mapping.h"
#include "secrets/secrets.h"
#include "store/copy_state.h"
#include "store/rule_store.h"
#include "util/compat.h"

/* Event triggers need the portal for a snapshot, once a command has committed on its own. */
static void
run_tree(const DdlJob *job, Node *tree, const char *text, bool top_level)
{
	RawStmt *raw = makeNode(RawStmt);
	List *plans;
	Portal portal;

	raw->stmt = tree;
	session_restrict(job, tree);
	PushActiveSnapshot(GetTransactionSnapshot());
	plans = pg_plan_queries(pg_analyze_and_rewrite_fixedparams(raw, text, NULL, 0, NULL), text, 0,
							NULL);
	PopActiveSnapshot();

	portal = CreateNewPortal();
	portal->visible = false;
	PortalDefineQuery(portal, NULL, text, CreateCommandTag(tree), plans, NULL);
	PortalStart(portal, NULL, 0, InvalidSnapshot);
	(void) compat_portal_run(portal, top_level);
	PortalDrop(portal, false);
	CommandCounterIncrement();
}

static List *
make_stand_ins(const DdlJob *job)
{
	List *described = NIL;

	foreach_ptr (const char, text, job->stand_ins)
	{
		Node *tree = ddl_parse(text);

		if (ddl_policy(tree) != DDL_POLICY_REPLICATE)
			wire_corrupt("a temporary table's definition is not DDL");
		described = lappend(described, publish_describe_text(text));
		run_tree(job, tree, text, false);
	}
	return described;
}

/* The table that a CREATE TABLE names, if it is there. */
static Oid
table_named_by(const Node *tree)
{
	const RangeVar *name = ((const CreateStmt *) tree)->relation;

	return get_relname_relid(name->relname, RangeVarGetCreationNamespace(name));
}

/* Put the source's copies in place of those that LIKE made here.  Returns them as they ran. */
static CopiedIndexes *
replace_copies(const DdlJob *job, Oid relid)
{
	CopiedIndexes *copied = palloc0(sizeof(CopiedIndexes));
	Relation table = table_open(relid, AccessExclusiveLock);
	List *indexes = RelationGetIndexList(table);

	table_close(table, NoLock);
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach_oid (index, indexes)
		if (!OidIsValid(get_index_constraint(index)))
			performDeletion(&(ObjectAddress){RelationRelationId, index, 0}, DROP_RESTRICT,
							PERFORM_DELETION_INTERNAL);
	PopActiveSnapshot();
	foreach_ptr (const SourceText, source, job->facts->copied->statements)
	{
		const char *text =
			mapping_text(job->applier->rules, ddl_describe_from(source->text, source->names));
		Node *tree = ddl_parse(text);

		if (!IsA(tree, IndexStmt) && !IsA(tree, CommentStmt))
			wire_corrupt("a copied index's definition is another statement");
		copied->statements = lappend(copied->statements, publish_describe_text(text));
		run_tree(job, tree, text, false);
	}
	return copied;
}

/* Make a new table like the source's.  Returns the copied indexes that were replaced, or NULL. */
static CopiedIndexes *
complete_table(const DdlJob *job)
{
	Oid relid = table_named_by(job->tree);

	PushActiveSnapshot(GetTransactionSnapshot());
	chosen_drop_numbers(relid, (const CreateStmt *) job->tree, job->verdict->final_text);
	PopActiveSnapshot();
	return job->facts->copied ? replace_copies(job, relid) : NULL;
}

/* The statement as it would be captured here; NULL if there is no extract. */
static Offer *
offer_onward(const DdlJob *job, List *stand_ins)
{
	const char *text = job->verdict->final_text;
	DdlRecord *record;
	Offer *offer;

	if (rule_store_extracts() == NIL)
		return NULL;
	record = palloc(sizeof(DdlRecord));
	*record = *job->record;
	record->role = GetUserNameFromId(GetUserId(), false);
	record->superuser = superuser();
	record->stand_ins = stand_ins;
	record->definition =
		job->definition ? *publish_describe_text(job->definition) : (SourceText){0};
	record->definition_only = false;
	record->renamed_labels = NIL;
	record->altered_type = NULL;

	offer = palloc0(sizeof(Offer));
	offer->statement = ddl_describe(text, ddl_parse(text));
	offer->record = record;
	offer->provenance = job->applier->link.provenance;
	return offer;
}

static void
finish_onward(const DdlJob *job, Publication *publication, List *refilled,
			  const CopiedIndexes *copied)
{
	DdlFacts facts = {.values = job->facts->values,
					  .bound = job->facts->bound,
					  .rewritten = refilled,
					  .copied = copied};

	PushActiveSnapshot(GetTransactionSnapshot());
	publish_finish(publication, &facts);
	PopActiveSnapshot();
}

/* A script can read what RESET would give, and must not find the worker's own path there. */
static void
run_with_script(const DdlJob *job, Node *tree, const char *text)
{
	char *own = pstrdup(GetConfigOptionResetString("search_path"));
	int nest_level = setting_override("search_path", pstrdup(namespace_search_path));

	SetConfigOption("search_path", row_role_path(GetUserId()), PGC_SUSET, PGC_S_OVERRIDE);
	PG_TRY();
	{
		run_tree(job, tree, text, job->top_level);
	}
	PG_FINALLY();
	{
		SetConfigOption("search_path", own, PGC_SUSET, PGC_S_OVERRIDE);
	}
	PG_END_TRY();
	AtEOXact_GUC(true, nest_level);
}

static void
run_statement(const DdlJob *job)
{
	const char *text = job->verdict->final_text;
	Node *tree = copyObject(job->tree);
	List *follow_ups;

	if (job->record->begins_detach || detach_forbids(tree))
	{
		session_restrict(job, tree);
		PushActiveSnapshot(GetTransactionSnapshot());
		if (job->record->begins_detach)
			detach_begin(tree, job->record->detach_adds_check, job->applier->link.loading);
		else
			detach_alter_anyway(tree);
		PopActiveSnapshot();
		CommandCounterIncrement();
		return;
	}
	if (job->record->password && ddl_sets_password(tree) && !ddl_set_password(tree, job->verifier))
		return;
	if (job->record->may_be_missing && IsA(tree, DropStmt))
		((DropStmt *) tree)->missing_ok = true;
	if (job->restart_sequences)
		(void) adjust_sequences(tree, true);

	/* Without a snapshot, a table's partitions would include one whose detach is pending. */
	PushActiveSnapshot(GetTransactionSnapshot());
	if (job->facts->rewritten)
		adjust_conversions(tree);
	values_make_readable(text, tree, job->record, job->facts);
	if (job->facts->bound)
		adjust_bound(tree, job->facts->bound);
	concurrent_adjust(job, tree);
	unfilled_adjust(job, tree);
	follow_ups = adjust_defaults(tree, job->facts->values);
	PopActiveSnapshot();

	if (IsA(tree, CreateExtensionStmt) || IsA(tree, AlterExtensionStmt))
		run_with_script(job, tree, text);
	else
		run_tree(job, tree, text, job->top_level);
	foreach_ptr (Node, follow_up, follow_ups)
		run_tree(job, follow_up, text, false);
}

/* Nothing temporary may lie in wait for a later statement. */
static void
clear_temporary(void)
{
	Oid schema;
	Oid toast_schema;

	GetTempNamespaceState(&schema, &toast_schema);
	if (OidIsValid(schema) && (MyXactFlags & XACT_FLAGS_ACCESSEDTEMPNAMESPACE))
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		ResetTempTableNamespace();
		PopActiveSnapshot();
		CommandCounterIncrement();
	}
}

static void
run_part(const DdlJob *job, Node *tree)
{
	run_tree(job, tree, job->verdict->final_text, false);
}

void
run_for_history(DdlJob *job)
{
	session_enter(job);
	(void) make_stand_ins(job);
	further_follow(job, run_part);
	clear_temporary();
	session_leave(job, false);
}

void
run_job(DdlJob *job)
{
	bool needs_result = job->commits || ddl_sets_password(job->tree);
	bool refills = job->facts->rewritten || ddl_subcommand(job->tree, AT_AlterColumnType);
	List *partitions = rerouted_partitions();
	Publication *publication = NULL;
	const CopiedIndexes *copied;
	bool makes_table;
	List *suspended;
	List *refilled;
	Offer *offer;
	Oid view;

	overtaken_check(job);
	pgstat_report_activity(STATE_RUNNING, ddl_mask_secrets(job->verdict->final_text));
	if (refills)
		refill_before(job->applier, job->facts->rewritten, job->tree);
	session_enter(job);
	offer = offer_onward(job, make_stand_ins(job));
	if (offer && !needs_result)
		publication = publish_statement(offer);

	/* Under IF NOT EXISTS, a table that is here already is left as it is. */
	makes_table = IsA(job->tree, CreateStmt) && !OidIsValid(table_named_by(job->tree));

	suspended = job->record->reaches_pending ? detach_suspend() : NIL;

	/* A command that commits on its own expects the only snapshot to be its own. */
	PopActiveSnapshot();
	run_statement(job);
	detach_resume(suspended);
	copied = makes_table ? complete_table(job) : NULL;
	rerouted_check_partitions(partitions);

	if (job->commits)
		applier_begin(job->applier);
	further_follow(job, run_part);
	if (offer && needs_result)
		publication = publish_statement(offer);
	clear_temporary();
	view = unfilled_view(job);
	session_leave(job, false);
	if (OidIsValid(view))
		mark_add(job->applier->name, MARK_REFRESH, view);
	refilled = refills ? refill_after(job->applier) : NIL;
	if (publication)
		finish_onward(job, publication, refilled, copied);
	pgstat_report_activity(STATE_RUNNING, "");
}

/*
 * For a statement that has already taken effect, through another database of this server.  The
 * catalogs may have moved on since, so it keeps the source's text and names.  What a load finds
 * was in this server before, and is no news.
 */
void
run_pass_on(DdlJob *job)
{
	ResolvedNames names = *job->record->statement.names;
	Offer offer = {.record = job->record, .provenance = job->applier->link.provenance};
	int nest_level;

	if (job->applier->link.loading || rule_store_extracts() == NIL)
		return;
	nest_level = session_read_as(job->record);
	names.database = get_database_name(MyDatabaseId);
	offer.statement = ddl_describe_from(job->record->statement.text, &names);
	publish_finish(publish_statement(&offer), job->facts);
	AtEOXact_GUC(false, nest_level);
}
