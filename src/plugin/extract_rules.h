/*
 * extract_rules.h
 *		The extract's rules, as they stood when the transaction being decoded began.
 */
#ifndef DDLGATE_PLUGIN_EXTRACT_RULES_H
#define DDLGATE_PLUGIN_EXTRACT_RULES_H

#include "replication/reorderbuffer.h"
#include "rules/rules.h"

typedef struct Extract
{
	const char *name;
	RuleSet *rules;
	MemoryContext context;
	uint64 generation;	   /* of the rule store, when last looked at */
	XLogRecPtr changed_by; /* the last change of rules committed no later than this */
	bool current;		   /* rules were read by a transaction that began after that */

	/* of the snapshot that they were read under: one differs once it has seen another commit */
	TransactionId read_xmin;
	uint32 read_commits;
} Extract;

extern void extract_init(Extract *extract, const char *name);

/* At the start of each transaction.  True if the rules were read again. */
extern bool extract_refresh(Extract *extract, const ReorderBufferTXN *txn);

/* The same at each statement, for a change that came since the transaction began. */
extern bool extract_catch_up(Extract *extract, const ReorderBufferTXN *txn);

#endif
