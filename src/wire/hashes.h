/*
 * hashes.h
 *		What the two ends exchange to compare a table.
 */
#ifndef DDLGATE_WIRE_HASHES_H
#define DDLGATE_WIRE_HASHES_H

#include "storage/itemptr.h"

#include "wire/buffer.h"

/* One value of each row.  Both ends must bring it to the same bytes. */
typedef struct DigestColumn
{
	const char *name;	 /* NULL for a literal */
	const char *literal; /* COLMAP's */
	bool binary;		 /* in its type's send format; else as text */
	bool key;
	const char *via; /* a built-in type that reads that text and prints it again, or NULL */
} DigestColumn;

#define DIGEST_MOST_BUCKETS 65536

/* A row's hash chooses its bucket. */
typedef struct DigestRequest
{
	uint64 seed;
	bool in_utf8;		/* the ends' encodings differ */
	List *columns;		/* of DigestColumn */
	int buckets;		/* a power of two */
	const char *wanted; /* a byte for each: whether to list its rows.  NULL asks for the sums */
} DigestRequest;

typedef struct DigestEntry
{
	uint64 key; /* a hash of the key columns; of all, if there are none */
	uint64 hash;
	ItemPointerData place;
} DigestEntry;

extern void wire_put_digest_request(StringInfo out, const DigestRequest *request);
extern DigestRequest *wire_get_digest_request(WireReader *in);
extern void wire_put_row_place(StringInfo out, ItemPointerData place);
extern ItemPointerData wire_get_row_place(WireReader *in);
extern void wire_put_digest_entry(StringInfo out, const DigestEntry *entry);
extern DigestEntry wire_get_digest_entry(WireReader *in);

#endif
