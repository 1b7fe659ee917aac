/*
 * dispatch.h
 *		Source transactions, as local ones.
 *
 * Source transactions of equal provenance may share a local transaction, a group.  A group ends
 * only between source transactions, so readers never see part of one.
 */
#ifndef DDLGATE_APPLY_TXN_DISPATCH_H
#define DDLGATE_APPLY_TXN_DISPATCH_H

#include "apply/state/applier.h"
#include "wire/stream.h"

typedef enum DispatchMode
{
	DISPATCH_GROUPED,
	DISPATCH_ALONE,
	DISPATCH_CAREFUL /* alone, and row by row */
} DispatchMode;

typedef struct Dispatcher
{
	Applier *applier;
	bool in_hand;		/* a source transaction has begun and is not yet complete */
	bool alone;			/* its group ends with it */
	bool skipping;		/* skip_transaction named it: its messages go to dispatch_skipped() */
	bool is_unreadable; /* one of those was */
	bool is_diverted;	/* the applier's diversion is for it */
	bool has_stopped;	/* an event has stopped the replicat */
	SourceCommit last;	/* the one in hand, or else the one before */
	XLogRecPtr source_end;

	/* of the group */
	int members; /* source transactions, the one in hand included */
	int64 operations;
	TimestampTz opened;
} Dispatcher;

extern void dispatch_begin(Dispatcher *dispatcher, const WireBatch *batch, DispatchMode mode,
						   TimestampTz now);
extern void dispatch_message(Dispatcher *dispatcher, const WireMessage *message);
extern void dispatch_skipped(Dispatcher *dispatcher, WireReader *messages);
extern void dispatch_commit(Dispatcher *dispatcher, TimestampTz now);

/* Between source transactions: end the group, and note that the stream has come this far. */
extern void dispatch_settle(Dispatcher *dispatcher, XLogRecPtr reached);

/* After an error: undo the group, and clear whatever was kept for it. */
extern void dispatch_roll_back(Dispatcher *dispatcher);

#endif
