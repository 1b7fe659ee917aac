/*
 * two_way.h
 *		This database's own writes that are on their way to the source.
 *
 * A reload would erase those that its snapshot lacks, and the source does not send them back.
 */
#ifndef DDLGATE_SYNC_ROWS_TWO_WAY_H
#define DDLGATE_SYNC_ROWS_TWO_WAY_H

#include "remote/source.h"

/* All need a transaction.  The names of the slots by which the source reads any of these tables;
 * with NIL, anything. */
extern List *two_way_slots(Source *source, List *targets);

/* Whether a reader of those slots is to copy one of the tables from here, and so passes over its
 * changes. */
extern bool two_way_is_crossed(Source *source, List *slots, List *targets);

/* A position after all that this database has committed. */
extern XLogRecPtr two_way_written(void);

/* The first of those slots whose reader has yet to apply all before a position, or NULL. */
extern const char *two_way_lagging(List *slots, XLogRecPtr position);

#endif
