/*
 * copy.h
 *		Copying the rows of a job's tables.
 */
#ifndef DDLGATE_SYNC_ROWS_COPY_H
#define DDLGATE_SYNC_ROWS_COPY_H

#include "sync/job/job.h"

/* Of LoadTable: all that the extract captures.  Needs a transaction. */
extern List *copy_list_tables(Source *source, const char *extract);

/* Whether a replicat's rules take a table's rows. */
extern bool copy_takes_rows(const RuleSet *rules, const LoadTable *table);

/* Raise an error that names the first of them that the login may not read whole. */
extern void copy_require_readable(Source *source, List *tables);

/* Keep DDL away from all of them on the source, until its transaction ends. */
extern void copy_lock_tables(LoadJob *job);

/* Raise an error that names the first target table that holds rows. */
extern void copy_refuse_occupied(LoadJob *job);

extern void copy_tables(LoadJob *job);

#endif
