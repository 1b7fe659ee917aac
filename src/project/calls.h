/*
 * calls.h
 *		The SQL for a call of a function.
 */
#ifndef DDLGATE_PROJECT_CALLS_H
#define DDLGATE_PROJECT_CALLS_H

#include "project/inputs.h"

/* arguments is a list of Fragment. */
extern Fragment *call_compile(Inputs *inputs, const char *name, List *arguments);

#endif
