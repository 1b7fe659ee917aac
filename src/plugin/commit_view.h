/*
 * commit_view.h
 *		The catalogs as they stand when the transaction being decoded commits.
 */
#ifndef DDLGATE_PLUGIN_COMMIT_VIEW_H
#define DDLGATE_PLUGIN_COMMIT_VIEW_H

#include "replication/logical.h"

/* For one transaction.  The rest starts zeroed. */
typedef struct CommitView
{
	LogicalDecodingContext *decoding;
	const ReorderBufferTXN *txn;
	MemoryContext context; /* lasts as long as the view */
	SnapshotData snapshot;
	Snapshot outer; /* the decoder's own, while the view is entered */
} CommitView;

/* Between these two, every catalog access sees the view.  An error needs no leaving. */
extern void commit_view_enter(CommitView *view);
extern void commit_view_leave(CommitView *view);

/*
 * Copies of a small catalog's rows that the decoder's snapshot sees, and the view sees changed.
 * The view must not be entered.
 */
extern List *commit_view_changed_rows(CommitView *view, Oid classid);

#endif
