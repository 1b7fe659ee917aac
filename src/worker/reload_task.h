/*
 * reload_task.h
 *		A reload, as a task.
 */
#ifndef DDLGATE_WORKER_RELOAD_TASK_H
#define DDLGATE_WORKER_RELOAD_TASK_H

#include "apply/state/applier.h"
#include "worker/tasks.h"

/* In the current memory context; NULL if none is requested. */
extern Task *reload_task_begin(Applier *applier);

#endif
