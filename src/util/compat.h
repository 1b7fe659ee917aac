/*
 * compat.h
 *		What differs between PostgreSQL 15, 16, 17 and 18, behind one spelling.
 */
#ifndef DDLGATE_UTIL_COMPAT_H
#define DDLGATE_UTIL_COMPAT_H

#include "access/genam.h"
#include "access/tableam.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_namespace.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "nodes/parsenodes.h"
#include "parser/parse_relation.h"
#include "replication/message.h"
#include "replication/origin.h"
#include "replication/reorderbuffer.h"
#include "replication/slot.h"
#include "replication/snapbuild.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/guc_tables.h"
#include "utils/rel.h"

/*
 * Parse trees and the search path
 */

#if PG_VERSION_NUM < 170000
#define SearchPathMatcher OverrideSearchPath
#define GetSearchPathMatcher GetOverrideSearchPath
#endif

/* Where ALTER TABLE ... ALTER CONSTRAINT keeps the constraint's name. */
static inline char **
compat_altered_constraint_name(AlterTableCmd *command)
{
#if PG_VERSION_NUM >= 180000
	return &castNode(ATAlterConstraint, command->def)->conname;
#else
	return &castNode(Constraint, command->def)->conname;
#endif
}

#if PG_VERSION_NUM >= 180000
#define compat_set_enforced(constraint) ((constraint)->is_enforced = true)
#else
#define compat_set_enforced(constraint) ((void) (constraint))
#endif

/*
 * Logical messages
 */

static inline void
compat_log_message(const char *prefix, const char *data, size_t length)
{
#if PG_VERSION_NUM >= 170000
	LogLogicalMessage(prefix, data, length, true, false);
#else
	LogLogicalMessage(prefix, data, length, true);
#endif
}

/*
 * Decoding and replication origins
 */

#if PG_VERSION_NUM >= 160000
#define COMPAT_ORIGIN_IS_SHARED true
#define compat_origin_session_setup(origin) replorigin_session_setup(origin, 0)
#define compat_origin_session_share(origin, pid) (replorigin_session_setup(origin, pid), true)
#define compat_latest_decoding_snapshot(builder) SnapBuildGetOrBuildSnapshot(builder)
#else
#define COMPAT_ORIGIN_IS_SHARED false
#define compat_origin_session_setup(origin) replorigin_session_setup(origin)
#define compat_origin_session_share(origin, pid) false
#define compat_latest_decoding_snapshot(builder)                                                   \
	SnapBuildGetOrBuildSnapshot(builder, InvalidTransactionId)
#endif

/* The start of struct SnapBuild, which only 18 declares in a header. */
typedef struct CompatSnapBuild
{
	int state;
	MemoryContext context;
	TransactionId xmin;
} CompatSnapBuild;

/* Every transaction before it had ended, as far as decoding has come. */
#define compat_decoding_xmin(builder) (((const CompatSnapBuild *) (builder))->xmin)

#if PG_VERSION_NUM >= 170000
#define compat_decoded_tuple(decoded) (decoded)
#else
#define compat_decoded_tuple(decoded) ((decoded) ? &(decoded)->tuple : NULL)
#endif

/* The setting that limits how many replication origins can hold a position. */
#if PG_VERSION_NUM >= 180000
#define ORIGIN_LIMIT_NAME "max_active_replication_origins"
#define ORIGIN_LIMIT max_active_replication_origins
#else
#define ORIGIN_LIMIT_NAME "max_replication_slots"
#define ORIGIN_LIMIT max_replication_slots
#endif

/*
 * The executor and table storage
 */

#if PG_VERSION_NUM >= 160000
#define compat_file_number(relation) ((relation)->rd_locator.relNumber)
#define compat_set_new_file RelationSetNewRelfilenumber
#define compat_init_epq(epq, estate) EvalPlanQualInit(epq, estate, NULL, NIL, -1, NIL)
#define compat_parse_type(text, type, typmod) (void) parseTypeString(text, type, typmod, NULL)
#define compat_next_sorted(sort, value, isnull)                                                    \
	tuplesort_getdatum(sort, true, true, value, isnull, NULL)
#define compat_owns_table(relid, role) object_ownercheck(RelationRelationId, relid, role)
#define compat_schema_aclcheck(schema, role, mode)                                                 \
	object_aclcheck(NamespaceRelationId, schema, role, mode)
#define compat_truncate_guts(relations, relids, logged, restart)                                   \
	ExecuteTruncateGuts(relations, relids, logged, DROP_RESTRICT, restart, false)
#define compat_insert_index_tuples(result, slot, estate, update, only_summarizing)                 \
	ExecInsertIndexTuples(result, slot, estate, update, false, NULL, NIL, only_summarizing)
#else
#define compat_file_number(relation) ((relation)->rd_node.relNode)
#define compat_set_new_file RelationSetNewRelfilenode
#define compat_init_epq(epq, estate) EvalPlanQualInit(epq, estate, NULL, NIL, -1)
#define compat_parse_type(text, type, typmod) parseTypeString(text, type, typmod, false)
#define compat_next_sorted(sort, value, isnull) tuplesort_getdatum(sort, true, value, isnull, NULL)
#define compat_owns_table pg_class_ownercheck
#define compat_schema_aclcheck pg_namespace_aclcheck
#define compat_truncate_guts(relations, relids, logged, restart)                                   \
	ExecuteTruncateGuts(relations, relids, logged, DROP_RESTRICT, restart)
#define compat_insert_index_tuples(result, slot, estate, update, only_summarizing)                 \
	((void) (only_summarizing),                                                                    \
	 ExecInsertIndexTuples(result, slot, estate, update, false, NULL, NIL))
#endif

#if PG_VERSION_NUM >= 160000
#define compat_map_by_name(from, to) build_attrmap_by_name(from, to, false)
#define compat_define_partition_index(relid, index, parent, constraint)                            \
	DefineIndex(relid, index, InvalidOid, parent, constraint, -1, true, false, false, false, true)
#else
#define compat_map_by_name build_attrmap_by_name
#define compat_define_partition_index(relid, index, parent, constraint)                            \
	DefineIndex(relid, index, InvalidOid, parent, constraint, true, false, false, false, true)
#endif

#if PG_VERSION_NUM >= 170000
#define compat_reindex(relid, flags, params) reindex_relation(NULL, relid, flags, params)
#else
#define compat_reindex reindex_relation
#endif

#if PG_VERSION_NUM >= 180000
#define compat_is_enforced(check) ((check)->ccenforced)
#define compat_not_null_is_unvalidated(relation, column)                                           \
	(TupleDescCompactAttr((relation)->rd_att, (column) -1)->attnullability == ATTNULLABLE_INVALID)
#define compat_not_null_name(relid, column)                                                        \
	NameStr(((Form_pg_constraint) GETSTRUCT(findNotNullConstraintAttnum(relid, column)))->conname)
#define compat_portal_run(portal, top_level)                                                       \
	PortalRun(portal, FETCH_ALL, top_level, None_Receiver, None_Receiver, NULL)
#define compat_check_expressions(result) ((result)->ri_CheckConstraintExprs)
#define compat_expand_virtual_columns(node, relation)                                              \
	expand_generated_columns_in_expr(node, relation, 1)
#define compat_is_virtual(attribute) ((attribute)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
#define compat_index_beginscan(heap, index, snapshot, nkeys)                                       \
	index_beginscan(heap, index, snapshot, NULL, nkeys, 0)
#define compat_before_update(estate, epq, result, tid, slot)                                       \
	ExecBRUpdateTriggers(estate, epq, result, tid, NULL, slot, NULL, NULL, false)
#define compat_before_delete(estate, epq, result, tid)                                             \
	ExecBRDeleteTriggers(estate, epq, result, tid, NULL, NULL, NULL, NULL, false)
#else
#define compat_is_enforced(check) true
#define compat_not_null_is_unvalidated(relation, column) false
#define compat_not_null_name(relid, column) ""
#define compat_portal_run(portal, top_level)                                                       \
	PortalRun(portal, FETCH_ALL, top_level, true, None_Receiver, None_Receiver, NULL)
#define compat_check_expressions(result) ((result)->ri_ConstraintExprs)
#define compat_expand_virtual_columns(node, relation) (node)
#define compat_is_virtual(attribute) false
#define compat_index_beginscan(heap, index, snapshot, nkeys)                                       \
	index_beginscan(heap, index, snapshot, nkeys, 0)
#if PG_VERSION_NUM >= 160000
#define compat_before_update(estate, epq, result, tid, slot)                                       \
	ExecBRUpdateTriggers(estate, epq, result, tid, NULL, slot, NULL, NULL)
#define compat_before_delete(estate, epq, result, tid)                                             \
	ExecBRDeleteTriggers(estate, epq, result, tid, NULL, NULL, NULL, NULL)
#else
#define compat_before_update(estate, epq, result, tid, slot)                                       \
	ExecBRUpdateTriggers(estate, epq, result, tid, NULL, slot, NULL)
#define compat_before_delete(estate, epq, result, tid)                                             \
	ExecBRDeleteTriggers(estate, epq, result, tid, NULL, NULL)
#endif
#endif

/* Give estate a range table of one entry. */
static inline void
compat_init_range_table(EState *estate, RangeTblEntry *entry, Bitmapset *updated_columns)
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
compat_tuple_update(Relation relation, ItemPointer tid, TupleTableSlot *slot, EState *estate,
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
compat_find_setting(const char *name)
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

#endif
