/*
 * progress.h
 *		The rows behind the view load_progress.
 */
#ifndef DDLGATE_SYNC_JOB_PROGRESS_H
#define DDLGATE_SYNC_JOB_PROGRESS_H

#include "util/qualified_name.h"

/* A negative figure is not known. */
typedef struct Progress
{
	int64 rows;
	int64 rows_estimated;
	int64 bytes;
	int64 bytes_estimated;
	int64 bytes_per_second;
} Progress;

/* state is "waiting", "copying" or "copied".  Only "waiting" replaces "copied" or "done". */
extern void progress_write(const char *process, QualifiedName table, const char *state,
						   const Progress *progress);

/* Forget the tables that are not finished. */
extern void progress_forget(const char *process);

/* Show those that are copied as done. */
extern void progress_confirm(const char *process);

#endif
