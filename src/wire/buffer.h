/*
 * buffer.h
 *		The values that every message is made of.
 *
 * What is read is untrusted: each length is checked, and each string is verified and converted
 * from the sender's encoding.  Bad input raises ERRCODE_PROTOCOL_VIOLATION.
 */
#ifndef DDLGATE_WIRE_BUFFER_H
#define DDLGATE_WIRE_BUFFER_H

#include "ddl/statement.h"
#include "lib/stringinfo.h"

typedef struct WireReader
{
	const char *next;
	const char *end;
	int encoding; /* of the sender's database */
} WireReader;

/* The error for bytes that no writer of ours made. */
#define wire_corrupt(what)                                                                         \
	ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),                                            \
			errmsg("ddlgate stream is corrupt: %s", what))

extern void wire_put_byte(StringInfo out, uint8 value);
extern void wire_put_number(StringInfo out, uint64 value);
extern void wire_put_bytes(StringInfo out, const char *data, size_t length);
extern void wire_put_string(StringInfo out, const char *value); /* may be NULL */
extern void wire_put_strings(StringInfo out, List *values);
extern void wire_put_table(StringInfo out, const SourceTable *table);

/* For bytes that this database wrote. */
extern WireReader wire_reader(const StringInfoData *bytes);

extern uint8 wire_get_byte(WireReader *in);
extern uint8 wire_get_flags(WireReader *in, uint8 known); /* a byte with no other bit set */
extern uint64 wire_get_number(WireReader *in);
extern int wire_get_count(WireReader *in);		  /* a number no greater than the bytes left */
extern WireReader wire_get_bytes(WireReader *in); /* points into the input */
extern char *wire_get_string(WireReader *in);	  /* refuses NULL */
extern char *wire_get_optional_string(WireReader *in);
/* A string that is an identifier, cut as the parser would if this encoding makes it too long. */
extern char *wire_get_name(WireReader *in);
extern char *wire_get_optional_name(WireReader *in);
extern List *wire_get_strings(WireReader *in);
extern SourceTable *wire_get_table(WireReader *in);
extern void wire_expect_end(const WireReader *in);

#endif
