/*
 * computed.h
 *		The values that ALTER TABLE gives to existing rows.
 */
#ifndef DDLGATE_CAPTURE_COMPUTED_H
#define DDLGATE_CAPTURE_COMPUTED_H

#include "capture/frame.h"

extern bool computed_may_differ(const Node *tree);
extern void computed_begin(Frame *frame);
extern void computed_rewrite(Frame *frame, Oid relid);
extern void computed_finish(Frame *frame);

#endif
