/*
 * names.h
 *		A statement's ResolvedNames on the wire.
 */
#ifndef DDLGATE_WIRE_NAMES_H
#define DDLGATE_WIRE_NAMES_H

#include "wire/buffer.h"

extern void wire_put_names(StringInfo out, const ResolvedNames *names);
extern ResolvedNames *wire_get_names(WireReader *in);

#endif
