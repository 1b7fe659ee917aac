/*
 * fence.h
 *		Refusing writes to what a fenced extract captures.
 */
#ifndef DDLGATE_CAPTURE_FENCE_H
#define DDLGATE_CAPTURE_FENCE_H

#include "catalog/objectaccess.h"

#include "capture/frame.h"

/* Install the hooks. */
extern void fence_init(void);

/* While it is set, no fence holds for this process. */
extern void fence_exempt(bool exempt);

/* Raises an error if a frame's statement is fenced out. */
extern void fence_check_statement(const Frame *frame);

/* For each change to the catalogs that a recorded statement makes. */
extern void fence_check_effect(ObjectAccessType access, Oid classid, Oid objid, int subid);

#endif
