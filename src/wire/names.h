/*
 * names.h
 *		A statement's NameBook on the wire.
 */
#ifndef DDLGATE_WIRE_NAMES_H
#define DDLGATE_WIRE_NAMES_H

#include "wire/buffer.h"

extern void wire_put_names(StringInfo out, const NameBook *names);
extern NameBook *wire_get_names(WireReader *in);

#endif
