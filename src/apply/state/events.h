/*
 * events.h
 *		What EVENTACTIONS do.
 */
#ifndef DDLGATE_APPLY_STATE_EVENTS_H
#define DDLGATE_APPLY_STATE_EVENTS_H

#include "apply/state/applier.h"

/*
 * For a statement, by its number, or with 0 for a change.  what names it.  Returns the response
 * that takes its place, or RESPONSE_ABEND if it is to be applied.  Raises an error to end the
 * attempt.
 */
extern ErrorResponse events_fire(Applier *applier, EventActions actions, int statement,
								 const char *what);

#endif
