/*
 * digest.h
 *		Hashing a table's rows, alike on both ends.
 */
#ifndef DDLGATE_SERVE_DIGEST_H
#define DDLGATE_SERVE_DIGEST_H

#include "publish/sending.h"
#include "wire/answers.h"
#include "wire/hashes.h"

typedef struct Digest
{
	const DigestRequest *request;
	uint64 *sums;			/* of the hashes in each bucket, unless some are wanted */
	StringInfoData entries; /* of the rows in those */
	int64 rows;

	/* If set, it is shown the table before each stretch.  It returns NULL for the rows as they are.
	 */
	const Sending *(*admit)(void *argument, Relation table);
	void *argument;

	/* Unless NIL, only rows count that have the literals of one of these lists of DigestColumn. */
	List *senders;
} Digest;

extern Digest *digest_create(const DigestRequest *request);

/* Add the next stretch.  place->next_block is InvalidBlockNumber after the last. */
extern void digest_stretch(Digest *digest, Oid relid, ReadPlace *place);

/* Add rows that are described so, one by one.  Their text is in the given encoding. */
typedef struct Hashing Hashing;
extern Hashing *digest_begin(Digest *digest, const WireTable *description, int encoding);
extern void digest_add(const Hashing *hashing, const RowChange *row, ItemPointerData place);

/* The sums, or the entries so far. */
extern void digest_write(const Digest *digest, StringInfo out);

/* An encoder of the named ones among a list of DigestColumn. */
extern RowEncoder *digest_encoder(Relation table, List *columns);

#endif
