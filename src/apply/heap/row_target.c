/*
 * row_target.c
 *		The target's tables, held open from one row to the next.
 *
 * Executor state is built at a table's first row and lasts until the next commit or DDL.  The lock
 * that is held meanwhile keeps the table as it is, so nothing here can go stale, and whatever is
 * done to it between transactions takes effect with the next row.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/heap/row_role.h"
#include "apply/heap/row_target.h"
#include "apply/heap/row_triggers.h"
#include "apply/rows/row_table.h"
#include "util/compat.h"

typedef struct OpenTarget
{
	Oid relid;
	RowTarget target;
} OpenTarget;

/* Both are NULL while nothing is open. */
static MemoryContext open_context = NULL;
static HTAB *open_targets = NULL;

MemoryContext
row_targets_memory(void)
{
	if (open_context == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(OpenTarget)};

		open_context = AllocSetContextCreate(CurTransactionContext, "ddlgate open tables",
											 ALLOCSET_DEFAULT_SIZES);
		control.hcxt = open_context;
		open_targets =
			hash_create("ddlgate targets", 8, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
		PushActiveSnapshot(GetTransactionSnapshot());
	}
	return open_context;
}

static bool
is_users_function(Oid function, void *context)
{
	return function >= FirstNormalObjectId;
}

static bool
calls_users_function(Node *node, void *context)
{
	if (node == NULL)
		return false;
	return check_functions_in_node(node, is_users_function, NULL) ||
		   expression_tree_walker(node, calls_users_function, NULL);
}

bool
row_expression_runs_code(Node *expression)
{
	return calls_users_function(expression, NULL);
}

/* The executor would do this itself at the first row, but for every check. */
static void
prepare_checks(RowTarget *target, bool only_valid)
{
	const TupleConstr *constraints = target->columns->constr;
	ExprState **states;

	if (constraints == NULL || constraints->num_check == 0)
		return;
	states = palloc0(constraints->num_check * sizeof(ExprState *));
	for (int i = 0; i < constraints->num_check; i++)
	{
		Node *check = stringToNode(constraints->check[i].ccbin);

		target->runs_code |= row_expression_runs_code(check);
		if (only_valid && constraints->check[i].ccvalid)
			states[i] = ExecPrepareExpr(
				(Expr *) compat_expand_virtual_columns(check, target->relation), target->estate);
	}
	if (only_valid)
		compat_check_expressions(target->result) = states;
}

static void
open_indexes(RowTarget *target)
{
	ResultRelInfo *result = target->result;

	ExecOpenIndices(result, false);
	for (int i = 0; i < result->ri_NumIndices; i++)
	{
		target->defers_constraints |= !result->ri_IndexRelationDescs[i]->rd_index->indimmediate;

		/* We are not told which columns changed; this hint lets a B-tree shed old versions. */
		result->ri_IndexRelationInfo[i]->ii_CheckedUnchanged = true;
		result->ri_IndexRelationInfo[i]->ii_IndexUnchanged = true;
	}
}

static ResultRelInfo *
create_result(EState *estate, Relation relation)
{
	RangeTblEntry *entry = makeNode(RangeTblEntry);
	ResultRelInfo *result = makeNode(ResultRelInfo);
	Bitmapset *all_columns =
		bms_add_range(NULL, 1 - FirstLowInvalidHeapAttributeNumber,
					  RelationGetNumberOfAttributes(relation) - FirstLowInvalidHeapAttributeNumber);

	entry->rtekind = RTE_RELATION;
	entry->relid = RelationGetRelid(relation);
	entry->relkind = relation->rd_rel->relkind;
	entry->rellockmode = RowExclusiveLock;
	compat_init_range_table(estate, entry, all_columns);
	InitResultRelInfo(result, relation, 1, NULL, 0);

	/* That is where AFTER triggers look for it. */
	estate->es_opened_result_relations = list_make1(result);
	return result;
}

static void
build_target(const Applier *applier, RowTarget *target, bool refill)
{
	MemoryContext caller = MemoryContextSwitchTo(open_context);

	target->estate = CreateExecutorState();
	MemoryContextSwitchTo(target->estate->es_query_cxt);
	target->columns = CreateTupleDescCopyConstr(RelationGetDescr(target->relation));
	target->result = create_result(target->estate, target->relation);
	if (target->relation->rd_rel->relkind == RELKIND_RELATION)
	{
		open_indexes(target);
		prepare_checks(target, refill || applier->loading);
		if (refill)
			target->result->ri_TrigDesc = NULL;
		row_triggers_open(target);
	}
	MemoryContextSwitchTo(caller);
}

RowTarget *
row_target_open(const Applier *applier, Oid relid, bool refill)
{
	OpenTarget *entry;
	bool found;

	row_targets_memory();
	entry = hash_search(open_targets, &relid, HASH_ENTER, &found);
	if (!found)
	{
		entry->target = (RowTarget){.relation = row_table_open_target(relid)};
		entry->target.role = row_role_for(applier, entry->target.relation);
	}

	/* Even preparing an expression may call the functions in it. */
	row_role_enter(entry->target.role);
	if (!found)
		build_target(applier, &entry->target, refill);
	return &entry->target;
}

static void
close_target(RowTarget *target)
{
	ExecResetTupleTable(target->estate->es_tupleTable, false);
	ExecCloseResultRelations(target->estate);
	FreeExecutorState(target->estate);
	table_close(target->relation, NoLock);
}

void
row_targets_close(void)
{
	HASH_SEQ_STATUS scan;
	OpenTarget *entry;

	if (open_context == NULL)
		return;
	hash_seq_init(&scan, open_targets);
	while ((entry = hash_seq_search(&scan)) != NULL)
		close_target(&entry->target);
	row_role_leave();
	PopActiveSnapshot();
	CommandCounterIncrement();
	MemoryContextDelete(open_context);
	row_targets_forget();
}

void
row_targets_forget(void)
{
	open_context = NULL;
	open_targets = NULL;
}
