/*
 * captured.h
 *		Which tables' rows can travel, and how such a table looks on the wire.
 *
 * All of it works under a historic snapshot too.
 */
#ifndef DDLGATE_PUBLISH_CAPTURED_H
#define DDLGATE_PUBLISH_CAPTURED_H

#include "rules/rules.h"
#include "utils/relcache.h"
#include "wire/changes.h"

/*
 * Whether any rule could capture it: a permanent table, plain or partitioned, that is not a
 * catalog, ddlgate's own, or an extension's other than a configuration table.
 */
extern bool table_can_be_captured(Oid relid);

/* The same, but it may be unlogged. */
extern bool table_can_be_copied(Oid relid);

/* The descriptor indexes of the columns whose old values are logged. */
extern Bitmapset *captured_identity(Relation relation);

/*
 * A table's stored columns, but for a list of names, under the name given.  *attributes receives
 * each one's index in the tuple descriptor.
 */
extern WireTable *captured_describe(Relation relation, SourceTable *name, const TableRules *rules,
									List *excepted, int **attributes);

#endif
