/*
 * tasks.c
 *		Work that waits for the stream to reach a position.
 *
 * What is read from the source outside the stream agrees with the target's names and rows only when
 * the stream has come exactly as far as the source was then.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"

#include "worker/tasks.h"

void
tasks_add(List **queue, Task *task)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(task));
	int place = 0;

	while (place < list_length(*queue) &&
		   ((Task *) list_nth(*queue, place))->position <= task->position)
		place++;
	*queue = list_insert_nth(*queue, place, task);
	MemoryContextSwitchTo(caller);
}

bool
tasks_are_due(List *queue, XLogRecPtr reached)
{
	return queue != NIL && reached >= ((Task *) linitial(queue))->position;
}

void
tasks_finish(List **queue, XLogRecPtr reached)
{
	Assert(!IsTransactionState());
	while (tasks_are_due(*queue, reached))
	{
		Task *task = linitial(*queue);

		*queue = list_delete_first(*queue);
		task->finish(task);
	}
}

bool
tasks_let_pass(List *queue, WireMessage *message)
{
	ListCell *cell;

	foreach (cell, queue)
		if (!((Task *) lfirst(cell))->lets_pass(lfirst(cell), message))
			return false;
	return true;
}
