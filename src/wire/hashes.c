/*
 * hashes.c
 *		What the two ends exchange to compare a table.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "wire/hashes.h"

#define COLUMN_BINARY 0x01
#define COLUMN_KEY 0x02

/* The server's hash depends on the machine's byte order, which this shows. */
static uint64
sample_hash(void)
{
	static const unsigned char sample[] = "a sample of some length";

	return hash_bytes_extended(sample, sizeof(sample), 1);
}

void
wire_put_digest_request(StringInfo out, const DigestRequest *request)
{
	wire_put_number(out, sample_hash());
	wire_put_number(out, request->seed);
	wire_put_byte(out, request->in_utf8);
	wire_put_number(out, list_length(request->columns));
	foreach_ptr (const DigestColumn, column, request->columns)
	{
		wire_put_string(out, column->name);
		wire_put_string(out, column->literal);
		wire_put_byte(out, (column->binary ? COLUMN_BINARY : 0) | (column->key ? COLUMN_KEY : 0));
		wire_put_string(out, column->via);
	}
	wire_put_number(out, request->buckets);
	wire_put_bytes(out, request->wanted ? request->wanted : "",
				   request->wanted ? request->buckets : 0);
}

static DigestColumn *
get_column(WireReader *in)
{
	DigestColumn *column = palloc(sizeof(DigestColumn));
	uint8 flags;

	column->name = wire_get_optional_name(in);
	column->literal = wire_get_optional_string(in);
	flags = wire_get_flags(in, COLUMN_BINARY | COLUMN_KEY);
	column->binary = (flags & COLUMN_BINARY) != 0;
	column->key = (flags & COLUMN_KEY) != 0;
	column->via = wire_get_optional_string(in);
	if ((column->name == NULL) == (column->literal == NULL) ||
		(column->binary && (column->via || column->literal)))
		wire_corrupt("a column cannot be hashed as it is asked for");
	return column;
}

DigestRequest *
wire_get_digest_request(WireReader *in)
{
	DigestRequest *request = palloc0(sizeof(DigestRequest));
	WireReader wanted;
	uint64 buckets;

	if (wire_get_number(in) != sample_hash())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("rows cannot be compared between machines of different byte order"));
	request->seed = wire_get_number(in);
	request->in_utf8 = wire_get_byte(in) != 0;
	for (int left = wire_get_count(in); left > 0; left--)
		request->columns = lappend(request->columns, get_column(in));
	buckets = wire_get_number(in);
	wanted = wire_get_bytes(in);
	request->buckets = (int) buckets;
	request->wanted = wanted.next < wanted.end ? wanted.next : NULL;
	if (buckets == 0 || buckets > DIGEST_MOST_BUCKETS ||
		(request->wanted && wanted.end - wanted.next != request->buckets))
		wire_corrupt("the buckets of a digest are out of range");
	return request;
}

void
wire_put_row_place(StringInfo out, ItemPointerData place)
{
	wire_put_number(out, ItemPointerGetBlockNumber(&place));
	wire_put_number(out, ItemPointerGetOffsetNumber(&place));
}

ItemPointerData
wire_get_row_place(WireReader *in)
{
	BlockNumber block = (BlockNumber) wire_get_number(in);
	OffsetNumber item = (OffsetNumber) wire_get_number(in);
	ItemPointerData place;

	ItemPointerSet(&place, block, item);
	return place;
}

void
wire_put_digest_entry(StringInfo out, const DigestEntry *entry)
{
	wire_put_number(out, entry->key);
	wire_put_number(out, entry->hash);
	wire_put_row_place(out, entry->place);
}

DigestEntry
wire_get_digest_entry(WireReader *in)
{
	DigestEntry entry;

	entry.key = wire_get_number(in);
	entry.hash = wire_get_number(in);
	entry.place = wire_get_row_place(in);
	return entry;
}
