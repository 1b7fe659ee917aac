/*
 * indexes.h
 *		Invalid indexes, and the choice of a clustering index.
 */
#ifndef DDLGATE_CAPTURE_INDEXES_H
#define DDLGATE_CAPTURE_INDEXES_H

#include "capture/frame.h"

extern void indexes_watch(Frame *frame, Oid table);
extern void indexes_watch_one(Frame *frame, Oid index);
extern bool indexes_names_invalid(const DdlStatement *statement);
extern void indexes_finish(const Frame *frame);

/* Before a statement may give partitions an index, and after it but ahead of its record. */
extern void indexes_watch_partitions(Frame *frame);
extern void indexes_publish_adopted(const Frame *frame);

/* The choices among partitions' indexes that the statement may have made, as AttachedIndex. */
extern List *indexes_attached(const Frame *frame);

/* CREATE INDEX for an index, with values that any connection reads alike. */
extern char *indexes_definition(Oid index);

#endif
