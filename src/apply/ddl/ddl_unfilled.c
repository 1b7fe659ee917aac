/*
 * ddl_unfilled.c
 *		Running a statement while a load or a reload has yet to bring some tables' rows.
 *
 * The source ran it over all rows, and it must not fail here for want of them.  So a foreign key
 * is taken as valid on the source's word, and a materialized view is filled once the rows have
 * come.  A table that awaits a reload keeps its old rows for its readers, unless a statement fails
 * on them.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "apply/ddl/ddl_job.h"
#include "apply/lines/rows.h"
#include "apply/rows/row_contents.h"
#include "ddl/clauses.h"
#include "store/copy_state.h"

/* How the server starts each query that looks for rows which a foreign key would leave orphaned. */
#define ORPHAN_QUERY "SELECT fk."

static post_parse_analyze_hook_type next_analyze_hook;

/* Many kinds of statement validate a foreign key, and only ADD CONSTRAINT can be told not to. */
static void
find_no_orphans(ParseState *state, Query *query, JumbleState *jumble)
{
	if (MyApplier != NULL && MyApplier->txn.session != NULL &&
		MyApplier->link.awaits != AWAITS_NOTHING && query->commandType == CMD_SELECT &&
		state->p_sourcetext &&
		strncmp(state->p_sourcetext, ORPHAN_QUERY, strlen(ORPHAN_QUERY)) == 0)
		query->jointree->quals = makeBoolConst(false, false);
	if (next_analyze_hook != NULL)
		next_analyze_hook(state, query, jumble);
}

void
unfilled_init(void)
{
	next_analyze_hook = post_parse_analyze_hook;
	post_parse_analyze_hook = find_no_orphans;
}

void
unfilled_adjust(const DdlJob *job, Node *tree)
{
	if (job->applier->link.awaits != AWAITS_LOAD)
		return;
	if (IsA(tree, RefreshMatViewStmt))
	{
		((RefreshMatViewStmt *) tree)->skipData = true;
		((RefreshMatViewStmt *) tree)->concurrent = false;
	}
	else if (IsA(tree, CreateTableAsStmt) &&
			 ((CreateTableAsStmt *) tree)->objtype == OBJECT_MATVIEW)
		((CreateTableAsStmt *) tree)->into->skipData = true;
}

Oid
unfilled_view(const DdlJob *job)
{
	const CreateTableAsStmt *create = (const CreateTableAsStmt *) job->tree;

	if (job->applier->link.awaits != AWAITS_RELOAD)
		return InvalidOid;
	if (IsA(job->tree, RefreshMatViewStmt))
		return RangeVarGetRelid(((RefreshMatViewStmt *) job->tree)->relation, NoLock, true);
	if (IsA(job->tree, CreateTableAsStmt) && create->objtype == OBJECT_MATVIEW)
		return RangeVarGetRelid(create->into->rel, NoLock, true);
	return InvalidOid;
}

/* A request's name may be another table's at this point.  The mark then has that reloaded too. */
static List *
stale_tables(const DdlJob *job)
{
	Applier *applier = job->applier;
	List *tables = marks_read(applier->name, MARK_STALE);

	foreach_ptr (const CopyRequest, request, requests_read(applier->name))
		tables = list_append_unique_oid(
			tables, rows_target_table(applier, &(SourceTable){applier->link.source->database,
															  request->name, NIL}));
	return list_delete_oid(tables, InvalidOid);
}

/* A statement on something else than a table, such as a domain, may read any table. */
static bool
may_read(const DdlJob *job, Oid table)
{
	foreach_ptr (const ObjectVerdict, judged, job->verdict->objects)
	{
		Oid subject = relation_named(judged->object->base);

		if (!object_is_of_relation(judged->object) ||
			(OidIsValid(subject) &&
			 (list_member_oid(find_all_inheritors(subject, NoLock, NULL), table) ||
			  list_member_oid(contents_lineage(subject), table))) ||
			ddl_subcommand(job->tree, AT_AttachPartition))
			return true;
	}
	return false;
}

static bool
is_about_rows(const ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	return category == ERRCODE_DATA_EXCEPTION ||
		   category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
		   category == ERRCODE_PLPGSQL_ERROR || error->sqlerrcode == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
}

bool
unfilled_make_way(const DdlJob *job, const ErrorData *error)
{
	bool emptied = false;

	if (job->applier->link.awaits == AWAITS_NOTHING || !is_about_rows(error))
		return false;
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach_oid (table, stale_tables(job))
	{
		if (!get_rel_relkind(table) || !may_read(job, table) || !contents_exist(table))
			continue;
		contents_require_deletable(job->applier, table);
		foreach_oid (member, get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE
								 ? find_all_inheritors(table, NoLock, NULL)
								 : list_make1_oid(table))
			mark_add(job->applier->name, MARK_EMPTIED, member);
		emptied |= contents_delete(table, (WaitHook){0});
	}
	PopActiveSnapshot();
	return emptied;
}
