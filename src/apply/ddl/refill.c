/*
 * refill.c
 *		Giving a table the rows that the source's rewrite computed.
 *
 * A plain copy of the source's table is emptied before the statement, which then evaluates nothing
 * and repeats no side effect.  It must be full again before the statement validates the foreign
 * keys that point at it, so its rows are inserted as the rewrite drops its transient heap.
 *
 * Any other table holds something that the source cannot give back.  The statement computes its
 * own values there, and they are overwritten afterwards.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xlog.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_inherits.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "apply/ddl/refill.h"
#include "apply/heap/row_target.h"
#include "apply/rows/refill_write.h"
#include "apply/rows/rerouted.h"
#include "apply/rows/row_contents.h"
#include "apply/rows/row_pairing.h"
#include "apply/rows/row_truncate.h"
#include "protect/logging.h"
#include "publish/publish.h"
#include "util/compat.h"
#include "util/text.h"
#include "util/unpublished.h"

/* One target, which takes the rows of several source tables if they are its partitions there. */
typedef struct Refill
{
	Oid relid;
	List *leaves; /* OIDs of the tables that hold its rows */
	List *spools; /* of RefillSpool */
	int64 count;
	bool replaces;
	bool is_shared; /* the rules say that it has other rows, or other values, than the source's */

	bool emptied;
	List *unswapped; /* OIDs of the leaves that are yet to be rewritten */
	AlteredColumns altered;
	bool done;
} Refill;

/* For the statement in hand, in its memory. */
typedef struct RefillPlan
{
	Applier *applier;
	MemoryContext context;
	List *commands; /* if it is an ALTER TABLE */
	List *refills;
	List *converted; /* OIDs of other tables, whose rewritten rows this database's extracts need */
} RefillPlan;

static object_access_hook_type next_access_hook = NULL;

static Refill *
find_refill(RefillPlan *plan, Oid relid)
{
	foreach_ptr (Refill, refill, plan->refills)
	{
		if (refill->relid == relid)
			return refill;
	}
	return NULL;
}

/* A subscriber of the target has these rows already, and hears of no rewrite. */
static void
insert_rows(const RefillPlan *plan, const Refill *refill)
{
	List *hidden = XLogLogicalInfoActive() ? refill->leaves : NIL;

	foreach_oid (leaf, hidden)
		relation_set_unpublished(leaf, true);
	foreach_ptr (RefillSpool, spool, refill->spools)
		refill_insert(plan->applier, spool);
	foreach_oid (leaf, hidden)
		relation_set_unpublished(leaf, false);
}

static void
write_refill(RefillPlan *plan, Refill *refill)
{
	refill->done = true;
	foreach_oid (leaf, refill->leaves)
		publish_rewrite(leaf);
	if (refill->emptied)
		insert_rows(plan, refill);
	else
		refill_merge(plan->applier, refill->spools, refill->leaves,
					 refill->replaces ? NULL : &refill->altered);
}

/* The table that a transient heap stood in for, or InvalidOid. */
static Oid
rewritten_table(Oid relid)
{
	return GetSysCacheOid1(RELOID, Anum_pg_class_relrewrite, ObjectIdGetDatum(relid));
}

static void
note_swap(RefillPlan *plan, Oid table)
{
	foreach_ptr (Refill, refill, plan->refills)
	{
		if (refill->done || !list_member_oid(refill->unswapped, table))
			continue;
		refill->unswapped = list_delete_oid(refill->unswapped, table);
		if (refill->unswapped == NIL)
			write_refill(plan, refill);
	}
}

static void
note_column(RefillPlan *plan, Oid relid, int column, bool added)
{
	Refill *refill = find_refill(plan, relid);
	MemoryContext caller = MemoryContextSwitchTo(plan->context);

	if (refill != NULL && added)
		refill->altered.added = bms_add_member(refill->altered.added, column);
	else if (refill != NULL)
		refill->altered.changed = bms_add_member(refill->altered.changed, column);
	MemoryContextSwitchTo(caller);
}

/* A new relation is not in the catalogs yet, but its cache entry is there. */
static void
note_rewrite(RefillPlan *plan, Oid relid)
{
	Relation transient = RelationIdGetRelation(relid);
	Oid table = transient->rd_rel->relrewrite;
	bool is_logged =
		transient->rd_rel->relkind == RELKIND_RELATION && RelationIsPermanent(transient);
	MemoryContext caller;

	RelationClose(transient);
	foreach_ptr (const Refill, refill, plan->refills)
		is_logged &= !list_member_oid(refill->leaves, table);
	if (!is_logged || !OidIsValid(table) || !logging_wants_conversion(plan->commands, table))
		return;
	publish_rewrite(table);
	caller = MemoryContextSwitchTo(plan->context);
	plan->converted = lappend_oid(plan->converted, table);
	MemoryContextSwitchTo(caller);
}

static void
watch_statement(ObjectAccessType access, Oid classid, Oid objid, int column, void *argument)
{
	RefillPlan *plan = MyApplier != NULL && !proc_exit_inprogress ? MyApplier->txn.refill : NULL;

	if (next_access_hook != NULL)
		next_access_hook(access, classid, objid, column, argument);
	if (plan == NULL || classid != RelationRelationId)
		return;
	if (access == OAT_DROP && column == 0)
		note_swap(plan, rewritten_table(objid));
	else if (access == OAT_POST_CREATE && column == 0)
		note_rewrite(plan, objid);
	else if (column > 0 && (access == OAT_POST_CREATE || access == OAT_POST_ALTER))
		note_column(plan, objid, column, access == OAT_POST_CREATE);
}

void
refill_init(void)
{
	next_access_hook = object_access_hook;
	object_access_hook = watch_statement;
}

static Refill *
add_refill(RefillPlan *plan, Oid relid)
{
	Refill *refill = palloc0(sizeof(Refill));
	Oid run_as = plan->applier->run_as;

	if (OidIsValid(run_as) && !compat_owns_table(relid, run_as))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(relid));
	LockRelationOid(relid, AccessExclusiveLock);
	refill->relid = relid;
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		refill->leaves = list_make1_oid(relid);
	else
	{
		foreach_oid (member, find_all_inheritors(relid, AccessExclusiveLock, NULL))
		{
			if (get_rel_relkind(member) != RELKIND_PARTITIONED_TABLE)
				refill->leaves = lappend_oid(refill->leaves, member);
		}
	}
	plan->refills = lappend(plan->refills, refill);
	return refill;
}

static bool
is_given_back(RefillPlan *plan, Form_pg_attribute attribute, List *pairs)
{
	if (attribute->attisdropped || attribute->attgenerated)
		return true;
	foreach_ptr (ColumnPair, pair, pairs)
	{
		if (namestrcmp(&attribute->attname, pair->name) == 0)
			return pair->literal == NULL;
	}
	foreach_node (AlterTableCmd, command, plan->commands)
		if (command->subtype == AT_DropColumn &&
			namestrcmp(&attribute->attname, command->name) == 0)
			return true;
	return false;
}

/* A withheld column is no reason to keep the rows, unless it has been filled here. */
static bool
is_dispensable(const Refill *refill, const RefillSpool *spool, Form_pg_attribute attribute)
{
	if (!text_is_listed(spool->table->sent.withheld, NameStr(attribute->attname)))
		return false;
	foreach_oid (leaf, refill->replaces ? NIL : refill->leaves)
		if (attribute->atthasdef ||
			contents_fill(leaf, get_attnum(leaf, NameStr(attribute->attname))))
			return false;
	return true;
}

static bool
has_own_columns(RefillPlan *plan, const Refill *refill, const RefillSpool *spool,
				const TableRules *rules)
{
	Relation relation = row_open_relation(refill->relid);
	bool found = false;
	List *pairs;

	(void) row_table_prepare(plan->applier, spool->table);
	pairs = row_wanted_pairs(spool->table, rules);
	for (int i = 0; !found && i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), i);

		found = !is_given_back(plan, attribute, pairs) && !is_dispensable(refill, spool, attribute);
	}
	table_close(relation, NoLock);
	return found;
}

static void
plan_table(RefillPlan *plan, const RewrittenTable *rewritten)
{
	List *all_rules = row_table_rules(plan->applier, rewritten->table);
	RefillSpool *spool = refill_spool_find(plan->applier, rewritten->table);
	const TableRules *rules;
	Oid relid;
	Refill *refill;

	if (all_rules == NIL || !((TableRules *) linitial(all_rules))->inserts)
		return;

	/* If it is missing, the statement will say so. */
	relid = row_table_locate(all_rules, AccessExclusiveLock, &rules);
	if (!OidIsValid(relid))
		return;
	if (rewritten->table->ancestors != NIL && !rewritten->replaces)
		relid = rerouted_ancestor(relid);
	refill = find_refill(plan, relid);
	if (refill == NULL)
		refill = add_refill(plan, relid);
	if (rewritten->replaces)
		rerouted_check_truncate(refill->leaves);
	refill->replaces |= rewritten->replaces;
	refill->is_shared |= !rules->updates || !rules->deletes || rules->updates_deletes ||
						 (rewritten->replaces && rules != linitial(all_rules));
	if (spool == NULL)
		return;
	refill->is_shared |= has_own_columns(plan, refill, spool, rules);
	refill->spools = lappend(refill->spools, spool);
	refill->count += spool->count;
}

static int64
count_rows(const Refill *refill, int64 limit)
{
	int64 count = 0;

	foreach_oid (leaf_id, refill->leaves)
	{
		Relation leaf = row_open_relation(leaf_id);

		count += row_count_up_to(leaf, limit - count);
		table_close(leaf, NoLock);
	}
	return count;
}

static bool
can_be_emptied(const Refill *refill)
{
	if (refill->is_shared)
		return refill->replaces && count_rows(refill, 1) == 0;
	return refill->replaces || count_rows(refill, refill->count + 1) == refill->count;
}

static void
empty_if_plain(RefillPlan *plan, Refill *refill)
{
	refill->emptied = can_be_emptied(refill);
	if (refill->emptied)
	{
		refill->unswapped = list_copy(refill->leaves);
		foreach_oid (leaf, refill->leaves)
			refill_empty(plan->applier, leaf);
	}
	else if (refill->spools == NIL)
	{
		/* No row came to overwrite what is computed here, so that is what a cascade must get. */
		foreach_oid (leaf, refill->leaves)
			publish_rewrite(leaf);
	}
}

void
refill_before(Applier *applier, List *rewritten, const Node *tree)
{
	RefillPlan *plan = palloc(sizeof(RefillPlan));

	*plan = (RefillPlan){applier, CurrentMemoryContext,
						 IsA(tree, AlterTableStmt) ? ((const AlterTableStmt *) tree)->cmds : NIL};
	foreach_ptr (const RewrittenTable, table, rewritten)
		plan_table(plan, table);
	foreach_ptr (Refill, refill, plan->refills)
		empty_if_plain(plan, refill);
	applier->txn.refill = plan;
}

static List *
add_onward(List *tables, Oid relid, bool replaces)
{
	RewrittenTable *rewritten = palloc(sizeof(RewrittenTable));

	*rewritten = (RewrittenTable){ddl_source_table(relid), replaces};
	return lappend(tables, rewritten);
}

List *
refill_after(Applier *applier)
{
	RefillPlan *plan = applier->txn.refill;
	List *tables = NIL;

	applier->txn.refill = NULL;
	foreach_ptr (Refill, refill, plan->refills)
	{
		if (!refill->done)
			write_refill(plan, refill);
		foreach_oid (leaf, refill->leaves)
			tables = add_onward(tables, leaf,
								refill->replaces || logging_wants_conversion(plan->commands, leaf));
	}
	foreach_oid (relid, plan->converted)
		tables = add_onward(tables, relid, true);
	return tables;
}
