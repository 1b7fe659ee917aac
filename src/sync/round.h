/*
 * round.h
 *		One round of copying: the jobs that work on a plan, and what the replicat does for them.
 */
#ifndef DDLGATE_SYNC_ROUND_H
#define DDLGATE_SYNC_ROUND_H

#include "sync/copy_plan.h"
#include "sync/rows/team.h"

typedef struct Round
{
	Applier *applier;
	CopyPlan *plan;
	Team *team;
	bool is_beside_stream;	 /* a reload that the stream does not wait for */
	bool holds_named_values; /* such as an enum's, which a rename changes */
	bool met_statement;		 /* since the plan was made */
	bool was_called_off;
	TimestampTz launched_at;
	TimestampTz shown_at;		   /* when progress was last written */
	TaskState *shown;			   /* each task's state at that time */
	char waiting[BOARD_TEXT_SIZE]; /* what a job was then waiting for here, or empty */
} Round;

/* These are called between transactions.  The round ends with the current memory context. */
extern Round *round_create(Applier *applier, CopyPlan *plan);

/* Start the jobs.  False if the server has no worker for any. */
extern bool round_launch(Round *round);

/* Of a reload's job. */
extern ReloadStep round_step(const Round *round);
extern bool round_is_starting(const Round *round);

/* Write the progress, and feed a reload's job.  Returns whether the stream must stand still. */
extern bool round_attend(Round *round);

/* Once the team is finished.  Raises a job's error, or returns why a table was left; else NULL. */
extern const char *round_conclude(Round *round);

/* Show it a message that is about to be applied.  It calls off a job that this would mislead. */
extern void round_heed(Round *round, const WireMessage *message);

#endif
