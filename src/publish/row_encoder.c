/*
 * row_encoder.c
 *		Turning tuples into rows of the wire.
 *
 * The commonest types need no call of their output or send function: their stored bytes, or those
 * in network order, are what it would return.
 *
 * An error here would come again at each reconnection, and no one could skip it.  So it travels
 * down the stream in place of the row.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "fmgr.h"
#include "port/pg_bswap.h"
#include "storage/lwlock.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "publish/row_encoder.h"
#include "publish/captured.h"
#include "util/subtransaction.h"

#define LARGEST_CHANGE (WIRE_LARGEST_CHANGE_MB * INT64CONST(1024) * 1024)

typedef enum Method
{
	METHOD_STORED_BYTES,
	METHOD_NETWORK_ORDER,
	METHOD_SEND,
	METHOD_OUTPUT
} Method;

typedef struct ColumnEncoder
{
	const char *name;
	int attribute;
	int16 length; /* of its type */
	bool old_is_logged;
	Method method;
	FmgrInfo function;
} ColumnEncoder;

typedef struct EncodedRow
{
	WireValue *values;
	uint64 *numbers; /* where values of METHOD_NETWORK_ORDER lie */
} EncodedRow;

struct RowEncoder
{
	int ncolumns;

	ColumnEncoder *columns;
	Datum *datums;
	bool *nulls;
	EncodedRow old_row;
	EncodedRow new_row;
};

static void
choose_method(ColumnEncoder *column, Form_pg_attribute attribute, bool binary)
{
	Oid function;
	bool varlena;

	if (binary)
		getTypeBinaryOutputInfo(attribute->atttypid, &function, &varlena);
	else
		getTypeOutputInfo(attribute->atttypid, &function, &varlena);
	fmgr_info(function, &column->function);
	if (function == F_TEXTOUT || function == F_VARCHAROUT || function == F_BPCHAROUT ||
		function == F_BYTEASEND)
		column->method = METHOD_STORED_BYTES;
	else if (binary)
		column->method = attribute->attbyval ? METHOD_NETWORK_ORDER : METHOD_SEND;
	else
		column->method = METHOD_OUTPUT;
}

static EncodedRow
make_row(int ncolumns)
{
	return (EncodedRow){.values = palloc(ncolumns * sizeof(WireValue)),
						.numbers = palloc(ncolumns * sizeof(uint64))};
}

RowEncoder *
row_encoder_create(Relation relation, const WireTable *table, const int *attributes)
{
	TupleDesc descriptor = RelationGetDescr(relation);
	Bitmapset *logged = captured_identity(relation);
	RowEncoder *encoder = palloc(sizeof(RowEncoder));

	encoder->ncolumns = table->ncolumns;

	encoder->columns = palloc(table->ncolumns * sizeof(ColumnEncoder));
	encoder->datums = palloc(descriptor->natts * sizeof(Datum));
	encoder->nulls = palloc(descriptor->natts * sizeof(bool));
	encoder->old_row = make_row(table->ncolumns);
	encoder->new_row = make_row(table->ncolumns);
	for (int i = 0; i < table->ncolumns; i++)
	{
		ColumnEncoder *column = &encoder->columns[i];
		Form_pg_attribute attribute = TupleDescAttr(descriptor, attributes[i]);

		column->attribute = attributes[i];
		column->length = attribute->attlen;
		column->old_is_logged = bms_is_member(attributes[i], logged);
		choose_method(column, attribute, table->columns[i].binary);
		column->name = table->columns[i].name;
	}
	return encoder;
}

static WireValue
present(const char *data, size_t length)
{
	return (WireValue){.kind = WIRE_VALUE_PRESENT, .length = (int) length, .data = data};
}

static WireValue
encode_value(ColumnEncoder *column, Datum datum, uint64 *number)
{
	const struct varlena *bytes;
	const char *text;

	if (column->method == METHOD_NETWORK_ORDER)
	{
		*number = pg_hton64((uint64) datum);
		return present((const char *) (number + 1) - column->length, column->length);
	}
	if (column->method == METHOD_OUTPUT)
	{
		text = OutputFunctionCall(&column->function, datum);
		return present(text, strlen(text));
	}
	bytes = column->method == METHOD_SEND ? SendFunctionCall(&column->function, datum)
										  : PG_DETOAST_DATUM_PACKED(datum);
	return present(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
}

static bool
is_unchanged_toast(const ColumnEncoder *column, Datum datum)
{
	return column->length == -1 && VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(datum));
}

/* The decoder ends each transaction with an abort, which releases what a failed function held. */
static WireValue
try_encoding(ColumnEncoder *column, Datum datum, uint64 *number, RowChange *change)
{
	MemoryContext caller = CurrentMemoryContext;
	WireValue value = {.kind = WIRE_VALUE_UNSENT};

	PG_TRY();
	{
		value = encode_value(column, datum, number);
	}
	PG_CATCH();
	{
		if (error_is_passing(geterrcode()))
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		change->failure =
			psprintf("column \"%s\" has no text: %s", column->name, CopyErrorData()->message);
		FlushErrorState();
		LWLockReleaseAll();
		return (WireValue){.kind = WIRE_VALUE_UNSENT};
	}
	PG_END_TRY();
	return value;
}

/* Adds the length of the values to *length. */
static WireValue *
encode_row(RowEncoder *encoder, Relation relation, HeapTuple tuple, bool old, RowChange *change,
		   int64 *length)
{
	EncodedRow *row = old ? &encoder->old_row : &encoder->new_row;

	/* Columns added since the tuple was written get their "missing" values from the descriptor. */
	if (tuple)
		heap_deform_tuple(tuple, RelationGetDescr(relation), encoder->datums, encoder->nulls);
	for (int i = 0; i < encoder->ncolumns; i++)
	{
		ColumnEncoder *column = &encoder->columns[i];
		Datum datum = encoder->datums[column->attribute];
		bool logged = tuple && (!old || column->old_is_logged);

		if (logged && encoder->nulls[column->attribute])
			row->values[i] = (WireValue){.kind = WIRE_VALUE_NULL};
		else if (!logged || is_unchanged_toast(column, datum) ||
				 (*length > LARGEST_CHANGE && column->length == -1 &&
				  toast_raw_datum_size(datum) > WIRE_LONGEST_SHOWN_VALUE))
			row->values[i] = (WireValue){.kind = WIRE_VALUE_UNSENT};
		else if (column->method == METHOD_OUTPUT)
			row->values[i] = try_encoding(column, datum, &row->numbers[i], change);
		else
			row->values[i] = encode_value(column, datum, &row->numbers[i]);
		*length += row->values[i].length;
	}
	return row->values;
}

static void
keep_short_values(WireValue *row, int ncolumns)
{
	for (int i = 0; row != NULL && i < ncolumns; i++)
		if (row[i].length > WIRE_LONGEST_SHOWN_VALUE)
			row[i].kind = WIRE_VALUE_UNSENT;
}

void
encode_change(RowEncoder *encoder, Relation relation, HeapTuple old_tuple, HeapTuple new_tuple,
			  RowChange *change)
{
	int64 length = 0;

	change->ncolumns = encoder->ncolumns;
	if (change->action == ROW_DELETE || (change->action == ROW_UPDATE && old_tuple))
		change->old_row = encode_row(encoder, relation, old_tuple, true, change, &length);
	if (change->action != ROW_DELETE)
		change->new_row = encode_row(encoder, relation, new_tuple, false, change, &length);
	if (length > LARGEST_CHANGE)
		change->failure = psprintf("its values take more than %d MB", WIRE_LARGEST_CHANGE_MB);
	if (change->failure == NULL)
		return;
	keep_short_values(change->old_row, change->ncolumns);
	keep_short_values(change->new_row, change->ncolumns);
}

RowChange
encode_stored_row(RowEncoder *encoder, Relation relation, HeapTuple row)
{
	RowChange change = {.action = ROW_INSERT};

	encode_change(encoder, relation, NULL, row, &change);
	if (change.failure)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a row of table \"%s\" cannot be sent: %s",
					   RelationGetRelationName(relation), change.failure));
	return change;
}
