/*
 * answers.h
 *		What the source answers outside the stream: sequence values, and a load's tables and
 *		statements.
 */
#ifndef DDLGATE_WIRE_ANSWERS_H
#define DDLGATE_WIRE_ANSWERS_H

#include "util/sequence_position.h"
#include "wire/record.h"

typedef struct SequenceValue
{
	SourceTable *sequence;
	SourceTable *table; /* that owns it, or NULL */
	const char *shape;	/* among that table's sequences, or NULL */
	Oid storage;		/* changes with a restart, even one that ends at the same position */
	SequencePosition position;
} SequenceValue;

/* A captured table that has rows of its own. */
typedef struct LoadTable
{
	Oid id;
	SourceTable *source;
	int64 rows_estimated; /* -1 if the source has no estimate */
	bool readable;		  /* the login may read all of its rows */

	/* Only source_listing tells these: whether the extract sends such changes. */
	bool updates;
	bool removals; /* deletes and truncates */
} LoadTable;

/* Starts an answer of source_read.  The table's description follows, and then changes. */
typedef struct ReadPlace
{
	uint32 blocks;	   /* that the table has */
	uint32 next_block; /* where the next call is to go on */
	uint16 next_item;
} ReadPlace;

/* It has a fixed length, so that it can be filled in last. */
#define READ_PLACE_LENGTH 10

/* A statement for the extract to judge. */
typedef struct LoadRequest
{
	const char *text;
	const char *role; /* that must run it, or NULL */
	bool unfiltered;
} LoadRequest;

/* A statement that passed the extract's rules. */
typedef struct LoadRecord
{
	DdlRecord *record;
	const char *owner; /* of the object that it defines, or NULL */
	bool owner_is_superuser;
	bool mapped; /* its scope for the extract */
} LoadRecord;

extern void wire_put_sequence(StringInfo out, const SequenceValue *value);
extern SequenceValue *wire_get_sequence(WireReader *in);
extern void wire_put_load_table(StringInfo out, const LoadTable *table);
extern LoadTable *wire_get_load_table(WireReader *in);
extern void wire_set_read_place(char *out, const ReadPlace *place);
extern ReadPlace wire_get_read_place(WireReader *in);
extern void wire_put_load_request(StringInfo out, const LoadRequest *request);
extern LoadRequest *wire_get_load_request(WireReader *in);
extern void wire_put_load_record(StringInfo out, const LoadRecord *record);
extern LoadRecord *wire_get_load_record(WireReader *in);

#endif
