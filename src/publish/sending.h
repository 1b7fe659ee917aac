/*
 * sending.h
 *		What an extract sends of one table, in its stream and outside it.
 */
#ifndef DDLGATE_PUBLISH_SENDING_H
#define DDLGATE_PUBLISH_SENDING_H

#include "project/projection.h"
#include "publish/row_encoder.h"

typedef struct Sending
{
	WireTable *description;
	RowEncoder *encoder;
	Projection *projection; /* NULL if the rules only leave out columns */
	const ErrorData *fault; /* why its expressions do not fit the table; else NULL */
} Sending;

/* rules are from protection_of().  relation may be the transient heap of the table that is named.
 */
extern Sending *sending_create(Relation relation, SourceTable *name, const TableRules *rules);

/* As encode_change(), but the action may change.  False if nothing is to be sent. */
extern bool sending_change(const Sending *sending, Relation relation, HeapTuple old_tuple,
						   HeapTuple new_tuple, RowChange *change);

/* The same for a row that holds no TOAST pointer, as an insert. */
extern bool sending_stored_row(const Sending *sending, Relation relation, HeapTuple row,
							   RowChange *change);

#endif
