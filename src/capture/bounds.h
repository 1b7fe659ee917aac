/*
 * bounds.h
 *		Partition bounds that are expressions.
 */
#ifndef DDLGATE_CAPTURE_BOUNDS_H
#define DDLGATE_CAPTURE_BOUNDS_H

#include "capture/frame.h"

extern bool bound_is_computed(Node *tree);
extern char *bound_as_stored(const Frame *frame);

#endif
