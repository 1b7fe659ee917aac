/*
 * row_value.h
 *		From a value on the wire to a value of the target's column.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_VALUE_H
#define DDLGATE_APPLY_ROWS_ROW_VALUE_H

#include "apply/rows/row_pairing.h"

typedef enum ValueForm
{
	VALUE_TEXT,
	VALUE_BINARY,
	VALUE_BINARY_OF_OTHER_TYPE
} ValueForm;

typedef struct ValueReader
{
	ColumnPair pair;
	Form_pg_attribute attribute;
	ValueForm form;
	int encoding; /* of text */

	/* the input or receive function of the column's type, or of a domain's base type */
	FmgrInfo read;
	Oid read_parameter;
	int32 typmod;

	/* of the source's type, if it is another */
	FmgrInfo source_receive;
	FmgrInfo source_output;

	bool is_domain;
	void *domain_cache;
} ValueReader;

extern void row_reader_init(ValueReader *reader, const Applier *applier, const RowTable *table,
							const ColumnPair *pair, TupleDesc columns);

/* Read its value from a row into its column of the slot's arrays.  False if it was not sent. */
extern bool row_read_value(ValueReader *reader, const WireValue *row, TupleTableSlot *slot);

/* Reading leaves out a domain's constraints, which an old value need not meet.  This adds them. */
extern void row_check_domain(ValueReader *reader, const TupleTableSlot *slot);

/* Whether they call a function that is not built in. */
extern bool row_domain_runs_code(const ValueReader *reader);

#endif
