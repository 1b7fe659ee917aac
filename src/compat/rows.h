/* Version differences in the executor and in table storage. */

#include "access/genam.h"
#include "access/tableam.h"
#include "catalog/index.h"
#include "catalog/pg_namespace.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/guc_tables.h"
#include "utils/rel.h"

#if PG_VERSION_NUM >= 160000
#define rows_file_number(relation) ((relation)->rd_locator.relNumber)
#define rows_set_new_file RelationSetNewRelfilenumber
#define rows_init_epq(epq, estate) EvalPlanQualInit(epq, estate, NULL, NIL, -1, NIL)
#define rows_owns_table(relid, role) object_ownercheck(RelationRelationId, relid, role)
#define rows_schema_aclcheck(schema, role, mode)                                                   \
	object_aclcheck(NamespaceRelationId, schema, role, mode)
#define rows_truncate_guts(relations, relids, logged, restart)                                     \
	ExecuteTruncateGuts(relations, relids, logged, DROP_RESTRICT, restart, false)
#define rows_insert_index_tuples(result, slot, estate, update, only_summarizing)                   \
	ExecInsertIndexTuples(result, slot, estate, update, false, NULL, NIL, only_summarizing)
#else
#define rows_file_number(relation) ((relation)->rd_node.relNode)
#define rows_set_new_file RelationSetNewRelfilenode
#define rows_init_epq(epq, estate) EvalPlanQualInit(epq, estate, NULL, NIL, -1)
#define rows_owns_table pg_class_ownercheck
#define rows_schema_aclcheck pg_namespace_aclcheck
#define rows_truncate_guts(relations, relids, logged, restart)                                     \
	ExecuteTruncateGuts(relations, relids, logged, DROP_RESTRICT, restart)
#define rows_insert_index_tuples(result, slot, estate, update, only_summarizing)                   \
	((void) (only_summarizing),                                                                    \
	 ExecInsertIndexTuples(result, slot, estate, update, false, NULL, NIL))
#endif

#if PG_VERSION_NUM >= 170000
#define rows_reindex(relid, flags, params) reindex_relation(NULL, relid, flags, params)
#else
#define rows_reindex reindex_relation
#endif

#if PG_VERSION_NUM >= 180000
#define rows_check_expressions(result) ((result)->ri_CheckConstraintExprs)
#define rows_expand_virtual_columns(node, relation)                                                \
	expand_generated_columns_in_expr(node, relation, 1)
#define rows_is_virtual(attribute) ((attribute)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
#define rows_index_beginscan(heap, index, snapshot, nkeys)                                         \
	index_beginscan(heap, index, snapshot, NULL, nkeys, 0)
#define rows_before_update(estate, epq, result, tid, slot)                                         \
	ExecBRUpdateTriggers(estate, epq, result, tid, NULL, slot, NULL, NULL, false)
#define rows_before_delete(estate, epq, result, tid)                                               \
	ExecBRDeleteTriggers(estate, epq, result, tid, NULL, NULL, NULL, NULL, false)
#else
#define rows_check_expressions(result) ((result)->ri_ConstraintExprs)
#define rows_expand_virtual_columns(node, relation) (node)
#define rows_is_virtual(attribute) false
#define rows_index_beginscan(heap, index, snapshot, nkeys)                                         \
	index_beginscan(heap, index, snapshot, nkeys, 0)
#if PG_VERSION_NUM >= 160000
#define rows_before_update(estate, epq, result, tid, slot)                                         \
	ExecBRUpdateTriggers(estate, epq, result, tid, NULL, slot, NULL, NULL)
#define rows_before_delete(estate, epq, result, tid)                                               \
	ExecBRDeleteTriggers(estate, epq, result, tid, NULL, NULL, NULL, NULL)
#else
#define rows_before_update(estate, epq, result, tid, slot)                                         \
	ExecBRUpdateTriggers(estate, epq, result, tid, NULL, slot, NULL)
#define rows_before_delete(estate, epq, result, tid)                                               \
	ExecBRDeleteTriggers(estate, epq, result, tid, NULL, NULL)
#endif
#endif

/* Give estate a range table of one entry. */
static inline void
rows_init_range_table(EState *estate, RangeTblEntry *entry, Bitmapset *updated_columns)
{
#if PG_VERSION_NUM >= 160000
	List *permissions = NIL;

	addRTEPermissionInfo(&permissions, entry)->updatedCols = updated_columns;
#if PG_VERSION_NUM >= 180000
	ExecInitRangeTable(estate, list_make1(entry), permissions, bms_make_singleton(1));
#else
	ExecInitRangeTable(estate, list_make1(entry), permissions);
#endif
#else
	entry->updatedCols = updated_columns;
	ExecInitRangeTable(estate, list_make1(entry));
#endif
}

/* table_tuple_update, which tells whether the new version needs index entries, and which. */
static inline TM_Result
rows_tuple_update(Relation relation, ItemPointer tid, TupleTableSlot *slot, EState *estate,
				  bool *needs_entries, bool *only_summarizing)
{
	TM_FailureData failure;
	LockTupleMode mode;
	TM_Result result;
#if PG_VERSION_NUM >= 160000
	TU_UpdateIndexes indexes;
#else
	bool indexes;
#endif

	result = table_tuple_update(relation, tid, slot, estate->es_output_cid, estate->es_snapshot,
								InvalidSnapshot, true, &failure, &mode, &indexes);
#if PG_VERSION_NUM >= 160000
	*needs_entries = indexes != TU_None;
	*only_summarizing = indexes == TU_Summarizing;
#else
	*needs_entries = indexes;
	*only_summarizing = false;
#endif
	return result;
}

/* The definition of a built-in setting. */
static inline struct config_generic *
rows_find_setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, false, ERROR);
#else
	struct config_generic **setting = get_guc_variables();

	while (strcmp((*setting)->name, name) != 0)
		setting++;
	return *setting;
#endif
}
