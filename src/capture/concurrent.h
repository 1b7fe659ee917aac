/*
 * concurrent.h
 *		The names in a CONCURRENTLY command, which can change while it waits.
 */
#ifndef DDLGATE_CAPTURE_CONCURRENT_H
#define DDLGATE_CAPTURE_CONCURRENT_H

#include "capture/frame.h"

/* At its first commit, remember the partition that it detaches or the index that it builds. */
extern void concurrent_note_objects(Frame *frame);

/* The text under the names that those have now; frame->text itself if none has changed. */
extern const char *concurrent_current_text(const Frame *frame);

/* Remember the schemas of the described statement, and later name one that has been renamed. */
extern void concurrent_note_schemas(Frame *frame);
extern const char *concurrent_renamed_schema(const Frame *frame);

/* Whether a statement on a partitioned table also acts on a partition whose detach is pending. */
extern bool concurrent_reaches_pending(const Frame *frame);

#endif
