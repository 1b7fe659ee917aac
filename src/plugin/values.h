/*
 * values.h
 *		Turning decoded tuples into rows of the wire.
 */
#ifndef DDLGATE_PLUGIN_VALUES_H
#define DDLGATE_PLUGIN_VALUES_H

#include "access/htup.h"
#include "utils/relcache.h"
#include "wire/changes.h"

typedef struct RowEncoder RowEncoder;

/* attributes gives each of the table's columns its index in the relation's descriptor. */
extern RowEncoder *row_encoder_create(Relation relation, const WireTable *table,
									  const int *attributes);

/*
 * Each result lasts until the same function is called again, or the current memory context or
 * the tuple goes.  An old tuple may be NULL, if none was logged.
 */
extern WireValue *encode_new_row(RowEncoder *encoder, Relation relation, HeapTuple tuple);
extern WireValue *encode_old_row(RowEncoder *encoder, Relation relation, HeapTuple tuple);

#endif
