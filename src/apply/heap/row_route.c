/*
 * row_route.c
 *		From a target table, which may be partitioned, to the table that holds a row.
 *
 * The executor's routing needs a whole row, and an old row often comes as just its key.  So each
 * level is decided here: by its bounds if the key includes its partition key, else by asking every
 * partition, beginning with the one that had the last row.
 */
#include "postgres.h"

#include "access/tupconvert.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "storage/lmgr.h"
#include "utils/partcache.h"

#include "apply/heap/row_role.h"
#include "apply/heap/row_route.h"
#include "util/compat.h"

static void
open_partitions(RowRoute *route)
{
	EState *estate = route->target->estate;
	Relation relation = route->target->relation;

	if (estate->es_partition_directory == NULL)
		estate->es_partition_directory = CreatePartitionDirectory(estate->es_query_cxt, true);
	route->partitions = PartitionDirectoryLookup(estate->es_partition_directory, relation);
	route->children = palloc0(route->partitions->nparts * sizeof(RowRoute *));
	route->key_expressions =
		ExecPrepareExprList(RelationGetPartitionKey(relation)->partexprs, estate);
}

static void
map_columns(RowRoute *route, TupleDesc root)
{
	TupleDesc own = route->target->columns;

	route->from_root = convert_tuples_by_name(root, own);
	if (route->from_root == NULL)
		return;
	route->to_root = convert_tuples_by_name(own, root);
	route->own_slot = MakeSingleTupleTableSlot(own, &TTSOpsVirtual);
}

static RowRoute *
open_route(RowTree *tree, Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(row_targets_memory(tree->applier));
	RowRoute *route = palloc0(sizeof(RowRoute));

	route->tree = tree;
	route->target = row_target_open(tree->applier, relid, tree->purpose);
	if (tree->root != NULL)
		map_columns(route, tree->root->target->columns);
	if (route->target->relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		open_partitions(route);
	tree->routes = lappend(tree->routes, route);
	MemoryContextSwitchTo(caller);
	return route;
}

RowTree *
row_tree_open(Applier *applier, Oid relid, RowPurpose purpose)
{
	RowTree *tree = MemoryContextAllocZero(row_targets_memory(applier), sizeof(RowTree));

	tree->applier = applier;
	tree->purpose = purpose;
	tree->spent_since = InvalidCommandId;
	tree->root = open_route(tree, relid);
	return tree;
}

void
row_tree_close(RowTree *tree)
{
	foreach_ptr (RowRoute, route, tree->routes)
	{
		if (route->finder != NULL)
			row_finder_close(route->finder);
	}
}

static RowRoute *
child_of(RowRoute *route, int index)
{
	if (route->children[index] == NULL)
	{
		LockRelationOid(route->partitions->oids[index], RowExclusiveLock);
		route->children[index] = open_route(route->tree, route->partitions->oids[index]);
	}
	return route->children[index];
}

TupleTableSlot *
row_route_convert(RowRoute *route, TupleTableSlot *row)
{
	if (route->from_root == NULL)
		return row;
	return execute_attr_map_slot(route->from_root->attrMap, row, route->own_slot);
}

/* Returns whether any part is null. */
static bool
evaluate_partition_key(RowRoute *route, TupleTableSlot *row, Datum *values, bool *nulls)
{
	PartitionKey key = RelationGetPartitionKey(route->target->relation);
	ExprContext *context = GetPerTupleExprContext(route->target->estate);
	int expression = 0;
	bool any_null = false;

	ResetExprContext(context);
	context->ecxt_scantuple = row;
	for (int i = 0; i < key->partnatts; i++)
	{
		if (key->partattrs[i] != 0)
			values[i] = slot_getattr(row, key->partattrs[i], &nulls[i]);
		else
			values[i] = ExecEvalExprSwitchContext(list_nth(route->key_expressions, expression++),
												  context, &nulls[i]);
		any_null |= nulls[i];
	}
	return any_null;
}

/* The partition whose own bounds hold a row, or -1. */
static int
search_bounds(RowRoute *route, TupleTableSlot *row)
{
	PartitionKey key = RelationGetPartitionKey(route->target->relation);
	PartitionBoundInfo bounds = route->partitions->boundinfo;
	Datum values[PARTITION_MAX_KEYS] = {0};
	bool nulls[PARTITION_MAX_KEYS];
	bool any_null = evaluate_partition_key(route, row, values, nulls);
	bool equal;
	int below;

	if (key->strategy == PARTITION_STRATEGY_HASH)
		return bounds->indexes[compute_partition_hash_value(key->partnatts, key->partsupfunc,
															key->partcollation, values, nulls) %
							   bounds->nindexes];
	if (any_null)
		return bounds->null_index;
	if (key->strategy == PARTITION_STRATEGY_LIST)
	{
		below =
			partition_list_bsearch(key->partsupfunc, key->partcollation, bounds, values[0], &equal);
		return below >= 0 && equal ? bounds->indexes[below] : -1;
	}
	below = partition_range_datum_bsearch(key->partsupfunc, key->partcollation, bounds,
										  key->partnatts, values, &equal);
	return bounds->indexes[below + 1];
}

/* The child that a row of the root's belongs in, or NULL. */
static RowRoute *
child_for(RowRoute *route, TupleTableSlot *row)
{
	int index;

	if (route->partitions->nparts == 0)
		return NULL;
	row_role_enter(route->tree->applier, route->target->role);
	index = search_bounds(route, row_route_convert(route, row));
	if (index < 0)
		index = route->partitions->boundinfo->default_index;
	return index >= 0 ? child_of(route, index) : NULL;
}

RowRoute *
row_route_for(RowTree *tree, TupleTableSlot *row)
{
	RowRoute *route = tree->root;

	while (route->partitions != NULL)
	{
		RowRoute *child = child_for(route, row);

		if (child == NULL)
			ereport(ERROR, (errcode(ERRCODE_CHECK_VIOLATION),
							errmsg("no partition of table %s takes the row",
								   row_relation_name(route->target->relation)),
							errhint("Create a partition for it.")));
		route = child;
	}
	return route;
}

/* Columns of the root's, by the numbers that they have in the route's table. */
static Bitmapset *
own_columns(const RowRoute *route, const Bitmapset *columns)
{
	Bitmapset *own = NULL;
	int column = -1;

	while ((column = bms_next_member(columns, column)) >= 0)
		own = bms_add_member(
			own, route->to_root != NULL ? route->to_root->attrMap->attnums[column - 1] : column);
	return own;
}

RowFinder *
row_route_finder(RowRoute *leaf)
{
	if (leaf->finder == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(row_targets_memory(leaf->tree->applier));
		RowKey key = leaf->tree->key;

		key.columns = own_columns(leaf, key.columns);
		key.literals = own_columns(leaf, key.literals);
		row_role_enter(leaf->tree->applier, leaf->target->role);
		leaf->finder = row_finder_create(leaf->target, &key, leaf->tree->spent_since);
		MemoryContextSwitchTo(caller);
	}
	return leaf->finder;
}

bool
row_tree_has_key(RowTree *tree)
{
	/* A partitioned table's unique indexes are also each partition's, so any one will tell. */
	RowRoute *route = tree->root;

	if (!tree->key.whole_row)
		return tree->key.lacks == NULL;
	while (route->partitions != NULL && route->partitions->nparts > 0)
		route = child_of(route, 0);
	return route->partitions == NULL && row_finder_identifies(row_route_finder(route));
}

/* used is in the form that pull_varattnos() gives, and in the route's columns. */
static bool
key_includes(const RowRoute *route, const Bitmapset *used)
{
	const RowKey *key = &route->tree->key;
	Bitmapset *known = own_columns(route, bms_union(key->columns, key->literals));

	for (int member = -1; (member = bms_next_member(used, member)) >= 0;)
		if (!bms_is_member(member + FirstLowInvalidHeapAttributeNumber, known))
			return false;
	return true;
}

static bool
key_includes_partition_key(const RowRoute *route)
{
	PartitionKey key = RelationGetPartitionKey(route->target->relation);
	Bitmapset *used = NULL;

	pull_varattnos((Node *) key->partexprs, 1, &used);
	for (int i = 0; i < key->partnatts; i++)
		if (key->partattrs[i] != 0)
			used = bms_add_member(used, key->partattrs[i] - FirstLowInvalidHeapAttributeNumber);
	return key_includes(route, used);
}

bool
row_tree_excludes(RowTree *tree, TupleTableSlot *row, bool only_key)
{
	RowTarget *root = tree->root->target;
	Bitmapset *used = NULL;

	if (!root->tests_bounds)
		return false;
	if (only_key)
		pull_varattnos((Node *) RelationGetPartitionQual(root->relation), 1, &used);
	if (only_key && !key_includes(tree->root, used))
		return false;
	row_role_enter(tree->applier, root->role);
	return !ExecPartitionCheck(root->result, row, root->estate, false);
}

/* A key that is unique in each of the source's partitions need not be in each of these. */
static void
refuse_second_holder(RowRoute *route, TupleTableSlot *wanted)
{
	RowRoute *holder;

	for (int i = 0; i < route->partitions->nparts; i++)
		if (i != route->last_child && row_route_find(child_of(route, i), wanted, false, &holder))
			ereport(
				ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("several partitions of table %s have a row with that key",
					   row_relation_name(route->target->relation)),
				errdetail("Its rows are in other partitions than on the source."),
				errhint("Add the partition key to the KEYCOLS of the extract and the replicat."));
}

TupleTableSlot *
row_route_find(RowRoute *route, TupleTableSlot *wanted, bool thorough, RowRoute **holder)
{
	check_stack_depth();
	if (route == NULL)
		return NULL;
	*holder = route;
	if (route->partitions == NULL)
		return row_find(row_route_finder(route), row_route_convert(route, wanted), thorough);

	route->key_decides = route->key_decides || key_includes_partition_key(route);
	if (route->key_decides)
		return row_route_find(child_for(route, wanted), wanted, thorough, holder);
	for (int tried = 0; tried < route->partitions->nparts; tried++)
	{
		TupleTableSlot *found =
			row_route_find(child_of(route, route->last_child), wanted, thorough, holder);

		if (found != NULL && route->tree->rerouted && !route->tree->key.whole_row)
			refuse_second_holder(route, wanted);
		if (found != NULL)
			return found;
		route->last_child = (route->last_child + 1) % route->partitions->nparts;
	}
	return NULL;
}
