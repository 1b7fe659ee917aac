/*
 * row_value.c
 *		From a value on the wire to a value of the target's column.
 *
 * A column of another type reads the source's text for the value, even if it came in binary.  So
 * the result never depends on the form it travelled in, and a value that does not fit is an error
 * where a cast would have rounded it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "mb/pg_wchar.h"
#include "parser/parse_coerce.h"
#include "port/pg_bswap.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "apply/rows/row_value.h"
#include "util/types.h"

/* A date or time that keeps its type is written in full, and is read alike under any setting. */
static List *
text_types(Oid type, const WireColumn *source)
{
	List *types = type_parts(type);

	foreach_oid (part, types)
		if (source->type == type && TypeCategory(part) == TYPCATEGORY_DATETIME)
			types = foreach_delete_current(types, part);
	return source->binary ? lappend_oid(types, source->type) : types;
}

void
row_reader_init(ValueReader *reader, const Applier *applier, const RowTable *table,
				const ColumnPair *pair, TupleDesc columns, DomainPolicy *policy, List **unchecked)
{
	Form_pg_attribute attribute = TupleDescAttr(columns, pair->column - 1);
	const WireColumn *source;
	Oid base;
	Oid function;
	Oid parameter;
	bool varlena;

	*reader = (ValueReader){.pair = *pair,
							.attribute = attribute,
							.encoding = applier->link.source->encoding,
							.typmod = attribute->atttypmod};
	reader->type = type_reader_create(attribute->atttypid, attribute->atttypmod, policy);
	foreach_oid (part, type_parts(attribute->atttypid))
		reader->holds_rows |= get_typtype(part) == TYPTYPE_COMPOSITE;
	if (pair->literal != NULL)
	{
		reader->literal = type_read(reader->type, pair->literal, unchecked);
		return;
	}
	source = &table->wire.columns[pair->source];
	if (source->is_local)
		reader->encoding = GetDatabaseEncoding();
	base = getBaseTypeAndTypmod(attribute->atttypid, &reader->typmod);
	if (!source->binary || source->type != base)
		reader->text_types = text_types(base, source);
	reader->is_verbatim = !source->binary && reader->encoding == GetDatabaseEncoding() &&
						  (base == TEXTOID || base == VARCHAROID || base == BPCHAROID);
	if (!source->binary)
		return;
	getTypeBinaryInputInfo(source->type, &function, &parameter);
	fmgr_info(function, &reader->receive);
	if (source->type == base)
		return;
	getTypeOutputInfo(source->type, &function, &varlena);
	fmgr_info(function, &reader->output);
	reader->typmod = -1;
}

/* What the type's receive function would return, which for a time works out the whole date. */
static bool
read_number(const ValueReader *reader, const WireValue *value, Datum *datum)
{
	uint32 half;
	uint64 whole;

	if (reader->receive.fn_oid == F_INT4RECV && value->length == sizeof(half))
	{
		memcpy(&half, value->data, sizeof(half));
		*datum = Int32GetDatum((int32) pg_ntoh32(half));
		return true;
	}
	if (value->length != sizeof(whole) || reader->typmod >= 0)
		return false;
	memcpy(&whole, value->data, sizeof(whole));
	whole = pg_ntoh64(whole);
	*datum = Int64GetDatum((int64) whole);
	if (reader->receive.fn_oid == F_TIMESTAMP_RECV || reader->receive.fn_oid == F_TIMESTAMPTZ_RECV)
		return IS_VALID_TIMESTAMP((int64) whole);
	return reader->receive.fn_oid == F_INT8RECV;
}

static Datum
read_present(ValueReader *reader, const WireValue *value, List **unchecked)
{
	StringInfoData bytes = {.data = unconstify(char *, value->data), .len = value->length};
	Datum datum;

	if (!OidIsValid(reader->receive.fn_oid))
		return type_read(reader->type,
						 pg_any_to_server(value->data, value->length, reader->encoding), unchecked);
	if (read_number(reader, value, &datum))
		bytes.cursor = bytes.len;
	else
		datum = ReceiveFunctionCall(&reader->receive, &bytes, InvalidOid, reader->typmod);
	if (bytes.cursor != bytes.len)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("malformed binary value for column \"%s\"", reader->pair.name));
	if (OidIsValid(reader->output.fn_oid))
		return type_read(reader->type, OutputFunctionCall(&reader->output, datum), unchecked);
	return type_accept(reader->type, datum, unchecked);
}

bool
row_read_value(ValueReader *reader, const WireValue *row, TupleTableSlot *slot, List **unchecked)
{
	int index = reader->pair.column - 1;
	const WireValue *value;

	if (reader->pair.literal != NULL)
	{
		slot->tts_values[index] = reader->literal;
		slot->tts_isnull[index] = false;
		return true;
	}
	if (row == NULL || row[reader->pair.source].kind == WIRE_VALUE_UNSENT)
		return false;
	value = &row[reader->pair.source];
	slot->tts_isnull[index] = value->kind == WIRE_VALUE_NULL;
	slot->tts_values[index] =
		slot->tts_isnull[index] ? (Datum) 0 : read_present(reader, value, unchecked);
	return true;
}

bool
row_has_text(const ValueReader *reader, const WireValue *row, Datum stored)
{
	const WireValue *value = reader->is_verbatim ? &row[reader->pair.source] : NULL;
	const struct varlena *text = (const struct varlena *) DatumGetPointer(stored);

	return value != NULL && value->kind == WIRE_VALUE_PRESENT && !VARATT_IS_EXTERNAL(text) &&
		   !VARATT_IS_COMPRESSED(text) && (int) VARSIZE_ANY_EXHDR(text) == value->length &&
		   memcmp(VARDATA_ANY(text), value->data, value->length) == 0;
}

/* A stored composite value still has the attributes that its type had when it was written. */
bool
row_same_value(const ValueReader *reader, Datum a, Datum b)
{
	Oid output;
	bool varlena;

	if (datum_image_eq(a, b, reader->attribute->attbyval, reader->attribute->attlen))
		return true;
	if (!reader->holds_rows)
		return false;
	getTypeOutputInfo(reader->attribute->atttypid, &output, &varlena);
	return strcmp(OidOutputFunctionCall(output, a), OidOutputFunctionCall(output, b)) == 0;
}
