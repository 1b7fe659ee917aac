/*
 * follow_up.h
 *		The replica identities that a statement may have made wrong.
 */
#ifndef DDLGATE_CAPTURE_FOLLOW_UP_H
#define DDLGATE_CAPTURE_FOLLOW_UP_H

#include "capture/frame.h"

extern void follow_up_identities(const Frame *frame);

#endif
