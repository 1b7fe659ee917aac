/*
 * row_encoder.h
 *		Turning tuples into rows of the wire.
 */
#ifndef DDLGATE_PUBLISH_ROW_ENCODER_H
#define DDLGATE_PUBLISH_ROW_ENCODER_H

#include "access/htup.h"
#include "utils/relcache.h"
#include "wire/changes.h"

typedef struct RowEncoder RowEncoder;

/* attributes gives each of the table's columns its index in the relation's descriptor. */
extern RowEncoder *row_encoder_create(Relation relation, const WireTable *table,
									  const int *attributes);

/*
 * Fill in the rows of a change whose action is set.  old_tuple may be NULL, if none was logged.
 * They last until the next call, or until the current memory context or the tuples go.  A change
 * that cannot be sent raises no error, but gets a failure.
 */
extern void encode_change(RowEncoder *encoder, Relation relation, HeapTuple old_tuple,
						  HeapTuple new_tuple, RowChange *change);

/* A row that holds no TOAST pointer, as an insert.  Raises an error if it cannot be sent. */
extern RowChange encode_stored_row(RowEncoder *encoder, Relation relation, HeapTuple row);

#endif
