/*
 * like_indexes.h
 *		The indexes that CREATE TABLE ... LIKE copies.
 */
#ifndef DDLGATE_CAPTURE_LIKE_INDEXES_H
#define DDLGATE_CAPTURE_LIKE_INDEXES_H

#include "capture/frame.h"

/* At the statement's first change: note the tables whose indexes it copies. */
extern void like_indexes_begin(Frame *frame);

/* At its end: put the copies among its facts. */
extern void like_indexes_finish(Frame *frame);

#endif
