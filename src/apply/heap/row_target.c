/*
 * row_target.c
 *		The target's tables, held open from one row to the next.
 *
 * Executor state is built at a table's first row and lasts until the next commit or DDL.  The lock
 * that is held meanwhile keeps the table as it is, so nothing here can go stale, and whatever is
 * done to it between transactions takes effect with the next row.
 *
 * What the executor caches it makes in the current memory context, so it must only be called in
 * the target's es_query_cxt.  Nothing here may point into the relcache entry, which any catalog
 * access can rebuild.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/partition.h"
#include "catalog/pg_trigger.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "apply/heap/row_role.h"
#include "apply/heap/row_target.h"
#include "publish/checks.h"
#include "publish/stamping.h"
#include "store/catalog.h"
#include "util/catalog_rows.h"
#include "util/compat.h"
#include "util/text.h"

typedef struct OpenTarget
{
	Oid relid;
	RowTarget target;
} OpenTarget;

static bool
is_reserved(Relation relation)
{
	Oid schema = RelationGetNamespace(relation);

	return RelationGetRelid(relation) < FirstNormalObjectId || IsSystemRelation(relation) ||
		   IsCatalogNamespace(schema) || relation->rd_rel->relpersistence == RELPERSISTENCE_TEMP ||
		   schema == catalog_schema();
}

Relation
row_open_relation(Oid relid)
{
	Relation relation = relation_open(relid, NoLock);
	char kind = relation->rd_rel->relkind;

	if (is_reserved(relation))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("rows cannot be applied to %s", row_relation_name(relation)),
						errdetail("System catalogs, temporary tables and ddlgate's own tables are "
								  "never targets."),
						errhint("Change the MAP that leads there.")));
	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("rows cannot be applied to %s", row_relation_name(relation)),
						errdetail_relkind_not_supported(kind),
						errhint("Put a table in its place, or change the MAP that leads there.")));
	return relation;
}

char *
row_relation_name(Relation relation)
{
	return quote_qualified_identifier(get_namespace_name(RelationGetNamespace(relation)),
									  RelationGetRelationName(relation));
}

MemoryContext
row_targets_memory(Applier *applier)
{
	OpenTables *open = &applier->txn.open;

	if (open->context == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(OpenTarget)};

		control.hcxt = open->context = AllocSetContextCreate(
			CurTransactionContext, "ddlgate open tables", ALLOCSET_DEFAULT_SIZES);
		open->serial = ++applier->open_serial;
		open->targets =
			hash_create("ddlgate targets", 8, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
		PushActiveSnapshot(GetTransactionSnapshot());
	}
	return open->context;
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
prepare_checks(RowTarget *target, RowPurpose purpose)
{
	const TupleConstr *constraints = target->columns->constr;
	Oid relid = RelationGetRelid(target->relation);
	bool old_rows = purpose.refill || target->applier->link.loading;
	List *waived;

	if (constraints == NULL)
		return;
	waived = checks_waived(relid, InvalidOid, purpose.source_checks, old_rows);
	if (waived != NIL)
		compat_check_expressions(target->result) = target->checks =
			palloc0(constraints->num_check * sizeof(ExprState *));
	for (int i = 0; i < constraints->num_check; i++)
	{
		Node *check;

		if (text_is_listed(waived, constraints->check[i].ccname) ||
			!compat_is_enforced(&constraints->check[i]))
			continue;
		check = stringToNode(constraints->check[i].ccbin);
		target->runs_code |= row_expression_runs_code(check);
		if (waived != NIL)
			target->checks[i] = ExecPrepareExpr(
				(Expr *) compat_expand_virtual_columns(check, target->relation), target->estate);
	}
	for (int column = 1; waived != NIL && column <= target->columns->natts; column++)
		if (compat_not_null_is_unvalidated(target->relation, column) &&
			text_is_listed(waived, compat_not_null_name(relid, column)))
			target->nullable = bms_add_member(target->nullable, column);
}

bool
row_trigger_fires(const Trigger *trigger)
{
	return (trigger->tgenabled == TRIGGER_FIRES_ALWAYS ||
			trigger->tgenabled == TRIGGER_FIRES_ON_REPLICA) &&
		   !stamping_owns(trigger);
}

/* Leaves ri_TrigDesc set only if a row trigger fires. */
static void
open_triggers(RowTarget *target, RowPurpose purpose)
{
	TriggerDesc *triggers = purpose.refill || target->applier->link.filling.is_bare
								? NULL
								: target->result->ri_TrigDesc;
	bool fires_all =
		target->applier->rules->options.fires_triggers && !target->applier->link.loading;

	target->result->ri_TrigDesc = NULL;
	if (triggers == NULL)
		return;
	target->trigger_states = palloc(triggers->numtriggers);
	for (int i = 0; i < triggers->numtriggers; i++)
	{
		Trigger *trigger = &triggers->triggers[i];

		/* This is the executor's copy.  A foreign key's triggers stay as they are. */
		if (fires_all && trigger->tgenabled == TRIGGER_FIRES_ON_ORIGIN && !trigger->tgisinternal)
			trigger->tgenabled = TRIGGER_FIRES_ALWAYS;
		target->trigger_states[i] = trigger->tgenabled;
		if (!row_trigger_fires(trigger) || !TRIGGER_FOR_ROW(trigger->tgtype))
			continue;
		target->result->ri_TrigDesc = triggers;
		target->runs_code = true;
		target->defers_triggers |= trigger->tgdeferrable;
		target->has_transition_tables |= trigger->tgoldtable != NULL || trigger->tgnewtable != NULL;
	}
	if (target->result->ri_TrigDesc != NULL)
		compat_init_epq(&target->epq, target->estate);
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

/* A partition whose detach is pending misses what is done to its parent's columns meanwhile. */
static bool
has_testable_bounds(Relation relation)
{
	Oid top;

	if (!relation->rd_rel->relispartition)
		return false;
	top = llast_oid(
		lcons_oid(RelationGetRelid(relation), get_partition_ancestors(RelationGetRelid(relation))));

	/* The list of ancestors stops short only at a pending detach. */
	if (!get_rel_relispartition(top))
		return true;
	foreach_ptr (HeapTupleData, row,
				 catalog_rows(AttributeRelationId, AttributeRelidNumIndexId,
							  Anum_pg_attribute_attrelid, get_partition_parent(top, true)))
	{
		Form_pg_attribute wanted = (Form_pg_attribute) GETSTRUCT(row);
		HeapTuple tuple = SearchSysCacheCopyAttName(top, NameStr(wanted->attname));
		Form_pg_attribute own = tuple ? (Form_pg_attribute) GETSTRUCT(tuple) : NULL;

		if (!wanted->attisdropped && (own == NULL || own->atttypid != wanted->atttypid ||
									  own->atttypmod != wanted->atttypmod))
			return false;
	}
	return true;
}

static void
build_target(RowTarget *target, RowPurpose purpose)
{
	MemoryContext caller = MemoryContextSwitchTo(target->applier->txn.open.context);

	target->estate = CreateExecutorState();
	MemoryContextSwitchTo(target->estate->es_query_cxt);
	target->columns = CreateTupleDescCopyConstr(RelationGetDescr(target->relation));
	target->result = create_result(target->estate, target->relation);
	target->tests_bounds = has_testable_bounds(target->relation);
	if (target->relation->rd_rel->relkind == RELKIND_RELATION)
	{
		if (!target->applier->link.filling.skips_indexes)
			open_indexes(target);
		prepare_checks(target, purpose);
		open_triggers(target, purpose);
	}
	MemoryContextSwitchTo(caller);
}

RowTarget *
row_target_open(Applier *applier, Oid relid, RowPurpose purpose)
{
	OpenTarget *entry;
	bool found;

	row_targets_memory(applier);
	entry = hash_search(applier->txn.open.targets, &relid, HASH_ENTER, &found);
	if (!found)
	{
		entry->target = (RowTarget){.applier = applier, .relation = row_open_relation(relid)};
		entry->target.role = row_role_for(applier, entry->target.relation);
	}

	/* Even preparing an expression may call the functions in it. */
	row_role_enter(applier, entry->target.role);
	if (!found)
		build_target(&entry->target, purpose);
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
row_targets_close(Applier *applier)
{
	OpenTables *open = &applier->txn.open;
	HASH_SEQ_STATUS scan;
	OpenTarget *entry;

	Assert(open->buffered == NIL);
	if (open->context != NULL)
	{
		hash_seq_init(&scan, open->targets);
		while ((entry = hash_seq_search(&scan)) != NULL)
			close_target(&entry->target);
		PopActiveSnapshot();
		CommandCounterIncrement();
		MemoryContextDelete(open->context);
		*open = (OpenTables){0};
	}
	row_role_leave(applier);
}
