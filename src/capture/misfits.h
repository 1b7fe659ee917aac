/*
 * misfits.h
 *		Warning of a migration after which a table and its rules no longer agree.
 */
#ifndef DDLGATE_CAPTURE_MISFITS_H
#define DDLGATE_CAPTURE_MISFITS_H

#include "capture/frame.h"

extern void misfits_warn(const Frame *frame);

#endif
