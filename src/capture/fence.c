/*
 * fence.c
 *		Refusing writes to what a fenced extract captures.
 *
 * A transaction that writes such a thing first locks ddlgate.fence in ROW SHARE mode, which costs
 * next to nothing, and then looks for a fence.  A switchover locks that table in EXCLUSIVE mode.
 * It thereby waits for the writers under way and holds up new ones, until it commits a fence or
 * gives up.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication_rel.h"
#include "executor/executor.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "capture/fence.h"
#include "ddl/lookup.h"
#include "mapping/judge.h"
#include "publish/captured.h"
#include "publish/excluded_users.h"
#include "store/catalog.h"
#include "store/handover.h"
#include "store/rule_store.h"
#include "util/catalog_rows.h"
#include "util/query_row.h"
#include "util/text.h"

static ExecutorStart_hook_type next_executor_start;
static ProcessUtility_hook_type next_utility;
static object_access_hook_type next_object_access;

static bool is_exempt;

/* This transaction holds the lock, and has found no fence. */
static bool is_cleared;

/* As of this generation of the catalog there was none. */
static uint64 open_generation = PG_UINT64_MAX;

/* Those that the statement which is starting names.  nextval() does not say which one it is for. */
static List *named_relations;

static bool
may_be_fenced(void)
{
	return !is_cleared && !is_exempt && !proc_exit_inprogress && !XactReadOnly &&
		   catalog_is_current() && rule_store_extracts() != NIL;
}

/* Take the lock.  Returns the RuleSet of each extract that is fenced. */
static List *
pass_gate(void)
{
	List *fenced = NIL;
	List *names = NIL;
	uint64 generation;

	LockRelationOid(catalog_table("fence"), RowShareLock);
	generation = catalog_generation();
	if (generation != open_generation)
		names = fences_read();
	foreach_ptr (RuleSet, extract, names != NIL ? rule_store_extracts() : NIL)
		if (text_is_listed(names, extract->process))
			fenced = lappend(fenced, extract);
	if ((is_cleared = fenced == NIL))
		open_generation = generation;
	return fenced;
}

static void
refuse(const RuleSet *extract, const char *what)
{
	const QueryRow *row = first_row(catalog_query(
		"SELECT successor FROM ddlgate.fence WHERE extract_name = $1", 1, &extract->process));

	ereport(
		ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
		errmsg("cannot %s, since a switchover has fenced extract \"%s\"", what, extract->process),
		row && column_text(row, "successor") == NULL
			? errdetail("This database is about to take over as the source.")
			: errdetail("Another database has taken over as the source."),
		errhint(
			"Write to the source.  A superuser can lift the fence with ddlgate.lift_fence('%s').",
			extract->process));
}

static bool
covers(const RuleSet *extract, Oid relid)
{
	const SourceTable *name = ddl_source_table(relid);
	Oid table;

	if (name == NULL || get_rel_persistence(relid) == RELPERSISTENCE_TEMP)
		return false;
	if (get_rel_relkind(relid) != RELKIND_SEQUENCE)
		return rules_for_table(extract, name) != NULL && table_can_be_copied(relid);
	table = lookup_owning_table(relid);
	return rules_cover_sequence(extract, name) ||
		   (OidIsValid(table) && covers(extract, table) && !rules_exclude(extract, name));
}

static const RuleSet *
covering(List *extracts, Oid relid)
{
	foreach_ptr (const RuleSet, extract, extracts)
		if (covers(extract, relid))
			return extract;
	return NULL;
}

/* A parent's partitions are looked at only once there is a fence. */
static void
check_relation(Oid relid)
{
	bool is_parent;
	List *fenced;

	/* A rule that cannot be read must not keep it from being replaced. */
	if (is_cleared || get_rel_namespace(relid) == catalog_schema() || !may_be_fenced())
		return;
	is_parent = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;
	if ((!is_parent && covering(rule_store_extracts(), relid) == NULL) ||
		(fenced = pass_gate()) == NIL)
		return;
	foreach_oid (member,
				 is_parent ? find_all_inheritors(relid, NoLock, NULL) : list_make1_oid(relid))
	{
		const RuleSet *extract = covering(fenced, member);

		if (extract != NULL)
			refuse(extract, psprintf("write to \"%s\"", get_rel_name(relid)));
	}
}

static void
before_writing(Oid relid)
{
	if (!is_exempt && !proc_exit_inprogress && get_rel_namespace(relid) != catalog_schema())
		excluded_user_mark();
	check_relation(relid);
}

static void
check_anything(const char *what)
{
	List *fenced = may_be_fenced() ? pass_gate() : NIL;

	if (fenced != NIL)
		refuse(linitial(fenced), what);
}

static void
check_sequences(void)
{
	bool is_named = false;

	foreach_oid (relid, may_be_fenced() ? named_relations : NIL)
		if (get_rel_relkind(relid) == RELKIND_SEQUENCE)
		{
			is_named = true;
			check_relation(relid);
		}
	if (!is_named)
		check_anything("change a sequence");
}

static void
check_function(Oid function)
{
	switch (function)
	{
		case F_NEXTVAL:
		case F_SETVAL_REGCLASS_INT8:
		case F_SETVAL_REGCLASS_INT8_BOOL:
			check_sequences();
			break;
		case F_LO_CREAT:
		case F_LO_CREATE:
		case F_LO_FROM_BYTEA:
		case F_LO_IMPORT_TEXT:
		case F_LO_IMPORT_TEXT_OID:
		case F_LO_PUT:
		case F_LO_TRUNCATE:
		case F_LO_TRUNCATE64:
		case F_LO_UNLINK:
		case F_LOWRITE:
			check_anything("change a large object");
			break;
		default:
			break;
	}
}

static bool
is_fenced_out(const RuleSet *extract, const DdlStatement *statement)
{
	foreach_ptr (const ObjectVerdict, judged, rules_filter(extract, statement)->objects)
		if (judged->included ||
			(judged->source->locality == DDL_TRAVELS && judged->scope == SCOPE_MAPPED) ||
			strcmp(judged->source->objtype, "LARGE OBJECT") == 0)
			return true;
	return false;
}

static void
check_heirs(Oid parent)
{
	foreach_oid (heir, OidIsValid(parent) ? find_all_inheritors(parent, NoLock, NULL) : NIL)
		check_relation(heir);
}

/* The lock comes before any of the statement's, which a switchover might need. */
void
fence_check_statement(const Frame *frame)
{
	const RangeVar *created = frame->into ? frame->into->rel
							  : frame->tree && IsA(frame->tree, CreateStmt)
								  ? ((CreateStmt *) frame->tree)->relation
								  : NULL;
	const AlterTableStmt *alter = (const AlterTableStmt *) frame->tree;

	if (!frame->recorded || (created && created->relpersistence == RELPERSISTENCE_TEMP) ||
		!may_be_fenced())
		return;
	foreach_ptr (const RuleSet, extract, pass_gate())
		if (frame->into ||
			is_fenced_out(extract, frame->statement ? frame->statement
													: ddl_describe(frame->text, frame->tree)))
			refuse(extract, "change definitions");
	if (may_be_fenced() && alter && IsA(alter, AlterTableStmt) && alter->relation->inh)
		check_heirs(RangeVarGetRelid(alter->relation, NoLock, true));
}

/* What a statement does to an object that is not captured may cascade to a table that is. */
void
fence_check_effect(ObjectAccessType access, Oid classid, Oid objid, int subid)
{
	if (!may_be_fenced())
		return;
	if (classid == RelationRelationId && (access == OAT_DROP || access == OAT_POST_ALTER ||
										  (access == OAT_POST_CREATE && subid != 0)))
		check_relation(objid);
	foreach_ptr (HeapTupleData, row,
				 access == OAT_DROP && classid != PublicationRelRelationId
					 ? dependencies_of(classid, objid)
					 : NIL)
	{
		Form_pg_depend link = (Form_pg_depend) GETSTRUCT(row);

		if (link->refclassid == RelationRelationId && link->deptype == DEPENDENCY_AUTO)
			check_relation(link->refobjid);
	}
}

static void
fence_executor_start(QueryDesc *query, int flags)
{
	const PlannedStmt *plan = query->plannedstmt;
	List *outer = named_relations;

	if (plan->resultRelations != NIL && !(flags & EXEC_FLAG_EXPLAIN_ONLY))
		foreach_ptr (const RangeTblEntry, entry, plan->rtable)
			if (entry->rtekind == RTE_RELATION && entry->rellockmode == RowExclusiveLock)
				before_writing(entry->relid);
	named_relations = plan->relationOids;
	next_executor_start(query, flags);
	named_relations = outer;
}

static void
fence_utility(PlannedStmt *planned, const char *text, bool read_only_tree,
			  ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
			  DestReceiver *destination, QueryCompletion *completion)
{
	const CopyStmt *copy = (const CopyStmt *) planned->utilityStmt;
	bool writes = IsA(copy, CopyStmt) && copy->is_from && rule_store_extracts() != NIL;
	Oid relid = writes ? RangeVarGetRelid(copy->relation, NoLock, true) : InvalidOid;

	if (OidIsValid(relid))
	{
		before_writing(relid);
		named_relations = is_cleared ? NIL : getOwnedSequences(relid);
	}
	next_utility(planned, text, read_only_tree, context, params, environment, destination,
				 completion);
	if (writes)
		named_relations = NIL;
}

static void
fence_object_access(ObjectAccessType access, Oid classid, Oid objid, int subid, void *argument)
{
	if (next_object_access)
		next_object_access(access, classid, objid, subid, argument);
	if (access == OAT_TRUNCATE)
		before_writing(objid);
	else if (access == OAT_FUNCTION_EXECUTE)
		check_function(objid);
}

static void
end_transaction(XactEvent event, void *argument)
{
	is_cleared = false;
	named_relations = NIL;
}

static void
end_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *argument)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		end_transaction(XACT_EVENT_ABORT, NULL);
}

void
fence_exempt(bool exempt)
{
	is_exempt = exempt;
}

void
fence_init(void)
{
	next_executor_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = fence_executor_start;
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = fence_utility;
	next_object_access = object_access_hook;
	object_access_hook = fence_object_access;
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(end_subtransaction, NULL);
}
