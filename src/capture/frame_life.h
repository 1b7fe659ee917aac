/*
 * frame_life.h
 *		The life of a frame, as the hooks drive it.
 */
#ifndef DDLGATE_CAPTURE_FRAME_LIFE_H
#define DDLGATE_CAPTURE_FRAME_LIFE_H

#include "catalog/objectaccess.h"
#include "nodes/params.h"
#include "nodes/plannodes.h"

#include "capture/frame.h"

extern Frame *frame_begin(Frame *outer, const PlannedStmt *planned, const char *source,
						  ParamListInfo params);

/* The statement has created, altered, dropped or truncated an object. */
extern void frame_see(Frame *frame, ObjectAccessType access, Oid classid, Oid objid);

/* The statement is about to commit a transaction of its own. */
extern void frame_before_commit(Frame *frame);

/* The statement has succeeded.  Only the first call counts. */
extern void frame_finish(Frame *frame);

#endif
