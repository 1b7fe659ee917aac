/*
 * tasks.h
 *		Work that waits for the stream to reach a position.
 */
#ifndef DDLGATE_WORKER_TASKS_H
#define DDLGATE_WORKER_TASKS_H

#include "wire/stream.h"

/* Embed it at the start of a struct that holds the task's own state. */
typedef struct Task
{
	XLogRecPtr position;

	/* Sees each message until then, and may change it.  False keeps it from being applied. */
	bool (*lets_pass)(struct Task *task, WireMessage *message);

	/* Called outside a transaction, when all before position is applied and nothing more. */
	void (*finish)(struct Task *task);
} Task;

/* A queue is a list of Task in order of position.  It grows in the memory that holds the task. */
extern void tasks_add(List **queue, Task *task);
extern bool tasks_are_due(List *queue, XLogRecPtr reached);
extern void tasks_finish(List **queue, XLogRecPtr reached);
extern bool tasks_let_pass(List *queue, WireMessage *message);

#endif
