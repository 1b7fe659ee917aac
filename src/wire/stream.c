/*
 * stream.c
 *		The stream: batches of messages.
 *
 * A batch is its version, its flags, the transaction's id, the rest of the transaction if it is the
 * first, and the counted bytes of its messages.  The count reveals a batch that was cut short.
 * Version 1 has the id in the first batch only, and no fields for the transaction.
 */
#include "postgres.h"

#include "access/transam.h"
#include "mb/pg_wchar.h"

#include "wire/stream.h"

#define BATCH_FIRST 0x01
#define BATCH_LAST 0x02
#define BATCH_HAS_DDL 0x04
#define BATCH_CUT_START 0x08
#define BATCH_CUT_END 0x10
#define BATCH_FLAGS 0x1F

static void
put_transaction(StringInfo out, const WireTransaction *transaction)
{
	wire_put_number(out, transaction->commit_lsn);
	wire_put_number(out, transaction->end_lsn);
	wire_put_number(out, transaction->source_end);
	wire_put_number(out, (uint64) transaction->commit_time);
	wire_put_byte(out, transaction->changes_catalog);
	wire_put_strings(out, transaction->path);
}

/* Identities are ASCII, and a conversion would need a transaction. */
static List *
get_path(WireReader *in)
{
	WireReader ascii = {.next = in->next, .end = in->end, .encoding = PG_SQL_ASCII};
	List *path = wire_get_strings(&ascii);

	in->next = ascii.next;
	return path;
}

static void
get_transaction(WireReader *in, WireTransaction *transaction)
{
	transaction->commit_lsn = wire_get_number(in);
	transaction->end_lsn = wire_get_number(in);
	transaction->source_end = wire_get_number(in);
	transaction->commit_time = (TimestampTz) wire_get_number(in);
	transaction->changes_catalog = wire_get_byte(in) != 0;
	transaction->path = get_path(in);
	if (transaction->commit_lsn >= transaction->end_lsn ||
		transaction->end_lsn > transaction->source_end)
		wire_corrupt("a transaction's positions are out of order");
}

static void
put_reader(StringInfo out, const WireReader *bytes)
{
	wire_put_bytes(out, bytes->next, bytes->end - bytes->next);
}

void
wire_put_batch(StringInfo out, const WireBatch *batch, int version)
{
	bool has_fields = version >= WIRE_VERSION_WITH_FIELDS;

	Assert(has_fields || !(batch->cut_start || batch->cut_end));
	wire_put_byte(out, version);
	wire_put_byte(out, (batch->first ? BATCH_FIRST : 0) | (batch->last ? BATCH_LAST : 0) |
						   (batch->has_ddl ? BATCH_HAS_DDL : 0) |
						   (batch->cut_start ? BATCH_CUT_START : 0) |
						   (batch->cut_end ? BATCH_CUT_END : 0));
	if (batch->first || has_fields)
		wire_put_number(out, batch->transaction.xid);
	if (batch->first)
		put_transaction(out, &batch->transaction);
	if (batch->first && has_fields)
		wire_put_bytes(out, "", 0);
	put_reader(out, &batch->messages);
}

void
wire_get_leading_batch(WireReader *in, WireBatch *batch)
{
	uint8 version = wire_get_byte(in);
	bool has_fields = version >= WIRE_VERSION_WITH_FIELDS;
	uint8 flags;

	wire_check_version(version);
	flags = wire_get_flags(in, BATCH_FLAGS);
	batch->first = (flags & BATCH_FIRST) != 0;
	batch->last = (flags & BATCH_LAST) != 0;
	batch->has_ddl = (flags & BATCH_HAS_DDL) != 0;
	batch->cut_start = (flags & BATCH_CUT_START) != 0;
	batch->cut_end = (flags & BATCH_CUT_END) != 0;
	batch->transaction.xid =
		batch->first || has_fields ? (TransactionId) wire_get_number(in) : InvalidTransactionId;
	if (batch->first)
		get_transaction(in, &batch->transaction);
	if (batch->first && has_fields)
		(void) wire_get_fields(in, WIRE_LAST_ODD_TAG);
	batch->messages = wire_get_bytes(in);
}

void
wire_get_batch(WireReader *in, WireBatch *batch)
{
	wire_get_leading_batch(in, batch);
	wire_expect_end(in);
}

void
wire_put_message(StringInfo out, const WireMessage *message)
{
	wire_put_byte(out, message->kind);
	switch (message->kind)
	{
		case WIRE_TABLE:
			wire_put_description(out, message->table);
			break;
		case WIRE_TABLE_GONE:
			wire_put_number(out, message->gone);
			break;
		case WIRE_STAMP:
			wire_put_stamp(out, message->stamp);
			break;
		case WIRE_CHANGE:
			wire_put_change(out, &message->change);
			break;
		case WIRE_TRUNCATE:
			wire_put_truncate(out, message->truncate);
			break;
		case WIRE_RECORD:
		case WIRE_FACTS:
			put_reader(out, &message->encoded);
			break;
	}
}

static void
get_encoded(WireReader *in, WireMessage *message)
{
	WireReader encoded = wire_get_bytes(in);

	message->encoded = encoded;
	if (message->kind == WIRE_RECORD)
		message->record = wire_get_record(&encoded);
	else
		message->facts = wire_get_facts(&encoded);
	wire_expect_end(&encoded);
}

bool
wire_get_message(WireReader *in, WireMessage *message)
{
	if (in->next == in->end)
		return false;
	message->kind = (WireMessageKind) wire_get_byte(in);
	switch (message->kind)
	{
		case WIRE_TABLE:
			message->table = wire_get_description(in);
			break;
		case WIRE_TABLE_GONE:
			message->gone = (Oid) wire_get_number(in);
			break;
		case WIRE_STAMP:
			message->stamp = wire_get_stamp(in);
			break;
		case WIRE_CHANGE:
			wire_get_change(in, &message->change);
			break;
		case WIRE_TRUNCATE:
			message->truncate = wire_get_truncate(in);
			break;
		case WIRE_RECORD:
		case WIRE_FACTS:
			get_encoded(in, message);
			break;
		default:
			wire_corrupt("a message is of no known kind");
	}
	return true;
}
