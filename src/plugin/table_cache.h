/*
 * table_cache.h
 *		What the plugin knows of each table that it has met, and what it has told the replicat.
 */
#ifndef DDLGATE_PLUGIN_TABLE_CACHE_H
#define DDLGATE_PLUGIN_TABLE_CACHE_H

#include "plugin/output.h"
#include "publish/sending.h"
#include "rules/rules.h"

typedef struct CapturedTable
{
	const TableRules *rules;
	const Sending *sending;
	bool of_extension;
} CapturedTable;

/* Register for invalidations. */
extern void tables_init(void);

/* The cache lives in the current memory context.  Use it only inside the commit view. */
extern void tables_create(Output *output);

/* At the start of each transaction. */
extern void tables_begin(const ReorderBufferTXN *txn, const RuleSet *rules, bool rules_changed);

/* Within a transaction, once the rules have been read again. */
extern void tables_use_rules(const RuleSet *rules);

/* After each statement of a transaction, and at its end. */
extern void tables_recheck(void);

/* NULL if it is not captured.  A rewrite's transient heap is judged as its table. */
extern const CapturedTable *tables_find(Relation relation);

/* Before a change of it is sent: describe it, if the replicat does not know it as it is. */
extern void tables_introduce(const CapturedTable *table);

#endif
