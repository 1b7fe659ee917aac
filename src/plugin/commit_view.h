/*
 * commit_view.h
 *		Names as they stand when a transaction commits.
 */
#ifndef DDLGATE_PLUGIN_COMMIT_VIEW_H
#define DDLGATE_PLUGIN_COMMIT_VIEW_H

#include "ddl/statement.h"
#include "replication/logical.h"

/* *ancestors receives the OIDs of a partition's parents. */
extern SourceTable *name_table(LogicalDecodingContext *decoding, const ReorderBufferTXN *txn,
							   Oid relid, List **ancestors);

extern bool name_table_exists(LogicalDecodingContext *decoding, Oid relid);

/* One of a statement's schemas that another transaction renamed before this one ended, or NULL. */
extern const char *name_renamed_schema(LogicalDecodingContext *decoding,
									   const ReorderBufferTXN *txn, const ResolvedNames *names);

#endif
