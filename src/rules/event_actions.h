/*
 * event_actions.h
 *		EVENTACTIONS.
 */
#ifndef DDLGATE_RULES_EVENT_ACTIONS_H
#define DDLGATE_RULES_EVENT_ACTIONS_H

/* They travel in WAL and in the stream: never renumber. */
typedef enum EventAction
{
	EVENT_SUSPEND = 0x001,
	EVENT_STOP = 0x002,
	EVENT_ABORT = 0x004,
	EVENT_IGNORE = 0x008,
	EVENT_IGNORE_TRANSACTION = 0x010,
	EVENT_DISCARD = 0x020,
	EVENT_LOG = 0x040,
	EVENT_WARN = 0x080,
	EVENT_REPORT = 0x100
} EventAction;

/* A set of them. */
typedef uint32 EventActions;

#endif
