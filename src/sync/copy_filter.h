/*
 * copy_filter.h
 *		Keeping back from the stream what a load or a reload is going to bring.
 */
#ifndef DDLGATE_SYNC_COPY_FILTER_H
#define DDLGATE_SYNC_COPY_FILTER_H

#include "apply/state/applier.h"
#include "sync/rows/change_spool.h"

typedef struct CopyFilter
{
	Applier *applier;
	MemoryContext context; /* of the next four */
	HTAB *tables;		   /* by their OIDs on the source; NULL while nothing is requested */
	List *names;		   /* of QualifiedName: what the tables to reload may be called */
	List *emptied;		   /* the lineage of each target that has MARK_EMPTIED */
	List *waiting_records; /* for each that awaits its facts, whether it was withheld */
	bool last_record_withheld;
	bool met_statement; /* since emptied was read */

	/* While a job reloads some beside the stream: their OIDs, and where their changes go. */
	List *spooled;
	ChangeSpool *spool;
} CopyFilter;

/* It lives in the current memory context. */
extern void copy_filter_init(CopyFilter *filter, Applier *applier);

/*
 * Read the requests, and replace one for a partitioned table by its partitions'.  Returns whether
 * there is anything to copy.  Needs a transaction, between two of the source's.
 */
extern bool copy_filter_refresh(CopyFilter *filter, Source *source);

/* Sees each message, and may change it.  False drops it. */
extern bool copy_filter_lets_pass(CopyFilter *filter, WireMessage *message);

#endif
