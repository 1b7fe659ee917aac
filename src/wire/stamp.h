/*
 * stamp.h
 *		When and where a change was made, in one order for all ends; see publish/stamping.c.
 */
#ifndef DDLGATE_WIRE_STAMP_H
#define DDLGATE_WIRE_STAMP_H

#include "datatype/timestamp.h"

#include "wire/buffer.h"

typedef struct Stamp
{
	TimestampTz time; /* 0 for none */
	int64 node;		  /* breaks a tie */
} Stamp;

static inline bool
stamp_is_later(Stamp a, Stamp b)
{
	return a.time != b.time ? a.time > b.time : a.node > b.node;
}

static inline bool
stamp_equals(Stamp a, Stamp b)
{
	return a.time == b.time && a.node == b.node;
}

static inline void
wire_put_stamp(StringInfo out, Stamp stamp)
{
	wire_put_number(out, (uint64) stamp.time);
	wire_put_number(out, (uint64) stamp.node);
}

static inline Stamp
wire_get_stamp(WireReader *in)
{
	TimestampTz time = (TimestampTz) wire_get_number(in);

	return (Stamp){time, (int64) wire_get_number(in)};
}

#endif
