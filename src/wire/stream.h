/*
 * stream.h
 *		The stream: batches of messages.
 *
 * A batch is one network message.  It holds messages of one source transaction; a transaction
 * takes as many batches as it needs, and one with nothing to send takes none.
 */
#ifndef DDLGATE_WIRE_STREAM_H
#define DDLGATE_WIRE_STREAM_H

#include "access/xlogdefs.h"
#include "wire/record.h"
#include "wire/changes.h"

#include "wire/formats.h"
#include "wire/stamp.h"

/* The output plugin, and the options that it needs. */
#define WIRE_PLUGIN "ddlgate"
#define WIRE_OPTION_VERSION "version"
#define WIRE_OPTION_CAPABILITIES "capabilities" /* may be left out */
#define WIRE_OPTION_EXTRACT "extract"
#define WIRE_OPTION_DESTINATION "destination"	/* the receiver's database_identity() */
#define WIRE_OPTION_COMMITS_ONLY "commits_only" /* if given, an empty batch per transaction */

/* Starts the name of an origin on the source, which goes on with a slot and its new position. */
#define WIRE_UPGRADE_MARK "ddlgate_pg_upgrade"

typedef struct WireTransaction
{
	TransactionId xid;
	XLogRecPtr commit_lsn; /* where its commit record starts */
	XLogRecPtr end_lsn;	   /* and ends */
	XLogRecPtr source_end; /* of the source's WAL when it was sent */
	TimestampTz commit_time;
	bool changes_catalog;
	List *path; /* of char *: the databases that it passed through before the source */
} WireTransaction;

typedef struct WireBatch
{
	bool first;
	bool last;
	bool has_ddl;				 /* a record or facts are among its messages */
	bool cut_start;				 /* its messages go on from where the previous batch's were cut */
	bool cut_end;				 /* they go on in the next */
	WireTransaction transaction; /* in the first; a later one has at most the xid */
	WireReader messages;
} WireBatch;

typedef enum WireMessageKind
{
	WIRE_TABLE = 'T',
	WIRE_TABLE_GONE = 'G',
	WIRE_CHANGE = 'C',
	WIRE_TRUNCATE = 'E',
	WIRE_STAMP = 'V', /* of the changes that follow in its transaction */
	WIRE_RECORD = 'S',
	WIRE_FACTS = 'F'
} WireMessageKind;

typedef struct WireMessage
{
	WireMessageKind kind;
	union
	{
		const WireTable *table;
		Oid gone;
		Stamp stamp;
		RowChange change;
		const WireTruncate *truncate;
		WireReader encoded; /* a record or facts, written as they stand in WAL */
	};
	const DdlRecord *record; /* what was read from encoded */
	const DdlFacts *facts;
} WireMessage;

extern void wire_put_batch(StringInfo out, const WireBatch *batch, int version);
extern void wire_get_batch(WireReader *in, WireBatch *batch);

/* The same where more may follow. */
extern void wire_get_leading_batch(WireReader *in, WireBatch *batch);

/* wire_get_message returns false at the end of the batch. */
extern void wire_put_message(StringInfo out, const WireMessage *message);
extern bool wire_get_message(WireReader *in, WireMessage *message);

#endif
