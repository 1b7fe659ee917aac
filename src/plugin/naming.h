/*
 * naming.h
 *		The name under which a table's rows are sent.
 */
#ifndef DDLGATE_PLUGIN_NAMING_H
#define DDLGATE_PLUGIN_NAMING_H

#include "ddl/statement.h"
#include "replication/logical.h"

/* *ancestors receives the OIDs of a partition's parents. */
extern SourceTable *name_table(LogicalDecodingContext *decoding, const ReorderBufferTXN *txn,
							   Oid relid, List **ancestors);

#endif
