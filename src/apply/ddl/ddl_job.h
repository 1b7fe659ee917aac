/*
 * ddl_job.h
 *		One statement on its way through apply, as the parts that handle it share it.
 */
#ifndef DDLGATE_APPLY_DDL_DDL_JOB_H
#define DDLGATE_APPLY_DDL_DDL_JOB_H

#include "apply/state/applier.h"
#include "publish/publish.h"

typedef struct DdlJob
{
	Applier *applier;
	MemoryContext context; /* outlives commits and rollbacks */
	const DdlRecord *record;
	const DdlFacts *facts;
	int number; /* in its source transaction */

	Verdict *verdict;
	Node *tree;				/* of the final text */
	List *stand_ins;		/* of char *, mapped */
	const char *definition; /* mapped; only if a local extract may want it */
	const char *verifier;
	bool has_only_history;	/* as in TableRules */
	bool commits;			/* it is run as a command that commits on its own */
	bool top_level;			/* it cannot run in a subtransaction */
	bool restart_sequences; /* their values here lie outside the bounds that it sets */

} DdlJob;

/* ddl_outcome.c: whether the statement took effect */
extern bool outcome_of(DdlJob *job);

/* ddl_judge.c */
extern void judge_statement(DdlJob *job);
extern void judge_and_prepare(DdlJob *job);
extern bool judge_already_done(const DdlJob *job);
extern QualifiedName judge_mapped_table(const RuleSet *rules, const SourceTable *source);

/* ddl_session.c: running as the source's connection did */
extern void session_init(void);
extern int session_read_as(const DdlRecord *record);
extern void session_check_role(const DdlJob *job);
extern void session_enter(DdlJob *job);
extern void session_restrict(const DdlJob *job, const Node *tree);
extern void session_leave(DdlJob *job, bool rolled_back);

/* ddl_run.c: one attempt at the statement, or only passing it on */
extern void run_job(DdlJob *job);
extern void run_for_history(DdlJob *job);
extern void run_pass_on(DdlJob *job);

/* ddl_further.c: what a statement means for the targets of further MAP lines */
typedef void (*TreeRunner)(const DdlJob *job, Node *tree);
extern void further_follow(const DdlJob *job, TreeRunner run);

/* ddl_adjust.c: changes to the tree that make the result the source's */
extern List *adjust_defaults(Node *tree, List *values);
extern void adjust_conversions(Node *tree);
extern void adjust_bound(Node *tree, const char *clause);
extern bool adjust_sequences(Node *tree, bool restart);

/* ddl_concurrent.c: commands that commit on their own */
extern void concurrent_plan(DdlJob *job);
extern void concurrent_begin(const DdlJob *job);
extern void concurrent_end(const DdlJob *job, bool succeeded);
extern void concurrent_adjust(const DdlJob *job, Node *tree);

/* ddl_chosen.c */
extern void chosen_adopt(const Applier *applier, const DdlFacts *facts);
extern void chosen_drop_numbers(Oid table, const CreateStmt *create, const char *text);

/* ddl_attached.c: takes a list of AttachedIndex, and returns the same for this database */
extern List *attached_adopt(const Applier *applier, List *indexes);

/* ddl_key_index.c: likewise for a list of KeyIndex */
extern List *key_indexes_adopt(const Applier *applier, List *ties);

/* ddl_overtaken.c: raises an error if the statement may no longer mean what it did */
extern void overtaken_check(const DdlJob *job);

/* ddl_unfilled.c: while some tables lack rows */
extern void unfilled_init(void);
extern void unfilled_adjust(const DdlJob *job, Node *tree);
extern Oid unfilled_view(const DdlJob *job); /* that it has filled from old rows, or InvalidOid */
extern bool unfilled_make_way(const DdlJob *job, const ErrorData *error); /* true: try again */

/* ddl_hint.c */
extern char *hint_for(const DdlJob *job, const ErrorData *error);

#endif
