/*
 * child.h
 *		Running a program, without a shell, and reading all that it writes.
 */
#ifndef DDLGATE_SYNC_SCHEMA_CHILD_H
#define DDLGATE_SYNC_SCHEMA_CHILD_H

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

#include "util/wait_hook.h"

typedef struct ChildResult
{
	bool succeeded;
	StringInfoData output;
	StringInfoData errors; /* ends with how it died, if it did not succeed */
} ChildResult;

/* arguments starts with the program.  variable is a NAME=value for its environment, or NULL. */
extern ChildResult child_run(List *arguments, const char *variable, WaitHook hook);

#endif
