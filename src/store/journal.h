/*
 * journal.h
 *		The history and the report.
 *
 * Rows are written in the caller's transaction, for any role, without SPI or a sequence (which
 * would change lastval()).  Passwords are masked on the way in.
 */
#ifndef DDLGATE_STORE_JOURNAL_H
#define DDLGATE_STORE_JOURNAL_H

#include "access/xlogdefs.h"
#include "mapping/judge.h"

typedef enum Outcome
{
	OUTCOME_CAPTURED,
	OUTCOME_EXCLUDED,
	OUTCOME_APPLIED,
	OUTCOME_IGNORED,
	OUTCOME_DISCARDED,
	OUTCOME_SKIPPED,
	OUTCOME_FAILED,
	OUTCOME_SUSPENDED
} Outcome;

/* Any string but process may be NULL. */
typedef struct HistoryEntry
{
	const char *process;
	XLogRecPtr source_lsn;
	const char *role;
	const char *optype;
	const char *objtype;
	const char *objname;
	const char *scope;
	Outcome outcome;
	const char *rule;
	const char *statement;
	const char *final_statement;
	const char *error;
} HistoryEntry;

extern void journal_history(const HistoryEntry *entry);
extern void journal_report(const char *process, const char *message);

/* Under DDLOPTIONS REPORT, list the rules in the report. */
extern void journal_rules(const RuleSet *rules);

/*
 * A history row for each object of a verdict, its steps in the report, and its counts in the
 * stats.  entry gives what the verdict does not; its outcome, and its rule unless NULL, are for
 * the objects that passed.
 */
extern void journal_verdict(const HistoryEntry *entry, const Verdict *verdict);

/* Delete this database's rows that are older than ddlgate.history_retention. */
extern void journal_expire(void);

/* Delete all rows of a process. */
extern void journal_delete(const char *process);

/* ddlgate.history_retention, in seconds; 0 if nothing expires. */
extern int journal_retention;

extern void journal_init(void);

#endif
