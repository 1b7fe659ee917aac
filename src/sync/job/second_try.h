/*
 * second_try.h
 *		A search_path for the functions that a load's statement turns out to run.
 */
#ifndef DDLGATE_SYNC_JOB_SECOND_TRY_H
#define DDLGATE_SYNC_JOB_SECOND_TRY_H

typedef void (*StatementRunner)(const void *argument);

/*
 * Run a statement.  If a function's body names something that is not found, undo it and run it
 * again under the search_path that the role has on connecting.
 */
extern void run_with_second_try(StatementRunner run, const void *argument, Oid role);

#endif
