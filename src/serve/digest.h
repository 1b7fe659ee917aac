/*
 * digest.h
 *		Hashing a table's rows, alike on both ends.
 */
#ifndef DDLGATE_SERVE_DIGEST_H
#define DDLGATE_SERVE_DIGEST_H

#include "publish/row_encoder.h"
#include "wire/answers.h"
#include "wire/hashes.h"

typedef struct Digest
{
	const DigestRequest *request;
	uint64 *sums;			/* of the hashes in each bucket, unless some are wanted */
	StringInfoData entries; /* of the rows in those */
	int64 rows;

	/* If set, it is shown the table before each stretch, and may raise an error. */
	void (*admit)(void *argument, Relation table, const DigestRequest *request);
	void *argument;

	/* Unless NIL, only rows count that have the literals of one of these lists of DigestColumn. */
	List *senders;
} Digest;

extern Digest *digest_create(const DigestRequest *request);

/* Add the next stretch.  place->next_block is InvalidBlockNumber after the last. */
extern void digest_stretch(Digest *digest, Oid relid, ReadPlace *place);

/* The sums, or the entries so far. */
extern void digest_write(const Digest *digest, StringInfo out);

/* An encoder of the named ones among a list of DigestColumn. */
extern RowEncoder *digest_encoder(Relation table, List *columns);

#endif
