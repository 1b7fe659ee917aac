/*
 * switchover.h
 *		A switchover under way, and its parts.  Each is called between the steps of the procedure.
 */
#ifndef DDLGATE_SWITCHOVER_SWITCHOVER_H
#define DDLGATE_SWITCHOVER_SWITCHOVER_H

#include "store/handover.h"
#include "verify/inquiry.h"

typedef struct Switchover
{
	const char *admin_conninfo;
	const char *reverse_conninfo; /* or NULL */
	long timeout;				  /* in ms, for each wait */
	bool dry_run;

	Inquiry *inquiry;
	MemoryContext admin_context;
	Source *admin;
	TimestampTz deadline;

	/* What the checks have found, as lists of sentences */
	List *problems;
	List *remarks;

	/* The parameters of the way back.  The extract's are NULL if it is there. */
	const char *reverse_extract;
	const char *reverse_replicat;
	List *rerouted; /* of char *: the source's tables whose rows lie in other partitions here */

	const char *token;
	bool took_effect; /* in spite of an error */
	const char *large_objects_mark;
} Switchover;

/* A step's argument is the address of a pointer to it. */
static inline Switchover *
switchover_of(const void *argument)
{
	return *(Switchover *const *) argument;
}

static inline const Replicat *
switchover_replicat(const Switchover *state)
{
	return state->inquiry->applier->link.replicat;
}

static inline Replicat
switchover_way_back(const Switchover *state)
{
	return handover_reversed(switchover_replicat(state));
}

#define add_problem(state, ...)                                                                    \
	((state)->problems = lappend((state)->problems, psprintf(__VA_ARGS__)))
#define add_remark(state, ...) ((state)->remarks = lappend((state)->remarks, psprintf(__VA_ARGS__)))

/* admin_link.c.  These need a transaction. */

/* Connect anew, as the inquiry does too.  The connections of earlier calls are ended first. */
extern void admin_connect(Switchover *state);

/* A list of QueryRow.  It may wait until the deadline. */
extern List *admin_query(Switchover *state, const char *sql);

/* For a replicat that is gone: whether its switchover is why. */
extern bool admin_finds_it_done(Switchover *state, const char *name);

/* What ddlgate.probe_source() answers if it has reached this database. */
extern char *admin_which_database(void);

/* Show the next phase, and give it the timeout. */
extern void switchover_begin_phase(Switchover *state, const char *phase);

/* readiness.c: sets the problems, the remarks and the parameters. */
extern void readiness_check(Switchover *state);

/* way_back.c.  The first is a step, and the second part of one, after group_prepare(). */
extern void way_back_probe(const void *argument);
extern void way_back_check(Switchover *state, Comparison *comparison, List *groups);
extern void way_back_prepare(Switchover *state);
extern void way_back_undo(Switchover *state, const Handover *handover);

/* unstreamed.c.  The first may fail unnoticed.  The second needs the source's writers to be held
 * up. */
extern void unstreamed_bring_early(Switchover *state);
extern void unstreamed_bring(Switchover *state);

/* scheduler.c: in the transaction that fences the source, and in the one that opens this end */
extern void scheduler_retire(Switchover *state);
extern void scheduler_take_over(Switchover *state);

#endif
