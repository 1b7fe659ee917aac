/*
 * renamed_key.h
 *		A key that is renamed while a statement waits for it.
 */
#ifndef DDLGATE_CAPTURE_RENAMED_KEY_H
#define DDLGATE_CAPTURE_RENAMED_KEY_H

#include "capture/frame.h"

extern const char *renamed_key_text(const Frame *frame, Oid index);
extern void renamed_key_refuse_drop(const Frame *frame, Oid constraint);

#endif
