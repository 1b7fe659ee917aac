/*
 * row_value.h
 *		From a value on the wire to a value of the target's column.
 */
#ifndef DDLGATE_APPLY_ROWS_ROW_VALUE_H
#define DDLGATE_APPLY_ROWS_ROW_VALUE_H

#include "apply/rows/row_pairing.h"
#include "apply/rows/row_type.h"

typedef struct ValueReader
{
	ColumnPair pair;
	Form_pg_attribute attribute;
	TypeReader *type;
	int encoding;	  /* of text */
	int32 typmod;	  /* of the base type */
	FmgrInfo receive; /* of the source's type, if that comes in binary */
	FmgrInfo output;  /* of the same, if the column has another */
	Datum literal;	  /* COLMAP's, if the pair has one */
	bool is_verbatim; /* its text is what is stored */
	bool holds_rows;  /* values of a composite type */
	List *text_types; /* OIDs of those whose text may depend on a setting */
} ValueReader;

extern void row_reader_init(ValueReader *reader, const Applier *applier, const RowTable *table,
							const ColumnPair *pair, TupleDesc columns, DomainPolicy *policy,
							List **unchecked);

/*
 * Read its value from a row into its column of the slot's arrays, under the settings that
 * text_types need.  False if it was not sent.  unchecked is as for type_read().
 */
extern bool row_read_value(ValueReader *reader, const WireValue *row, TupleTableSlot *slot,
						   List **unchecked);

/* Whether its value in a row is plainly the stored text, so that it need not be read. */
extern bool row_has_text(const ValueReader *reader, const WireValue *row, Datum stored);

/* Whether two values of its column are the same, down to how they print. */
extern bool row_same_value(const ValueReader *reader, Datum a, Datum b);

#endif
