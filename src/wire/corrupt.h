/*
 * corrupt.h
 *		The error for bytes that no writer of ours made.
 */
#ifndef DDLGATE_WIRE_CORRUPT_H
#define DDLGATE_WIRE_CORRUPT_H

#define wire_corrupt(what)                                                                         \
	ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),                                            \
			errmsg("ddlgate stream is corrupt: %s", what))

#endif
