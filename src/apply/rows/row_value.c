/*
 * row_value.c
 *		From a value on the wire to a value of the target's column.
 *
 * A column of another type reads the source's text for the value, even if it came in binary.  So
 * the result never depends on the form it travelled in, and a value that does not fit is an error
 * where a cast would have rounded it.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "apply/rows/row_value.h"

static void
init_conversion(ValueReader *reader, Oid source_type)
{
	Oid function;
	Oid parameter;
	bool varlena;

	reader->form = VALUE_BINARY_OF_OTHER_TYPE;
	getTypeBinaryInputInfo(source_type, &function, &parameter);
	fmgr_info(function, &reader->source_receive);
	getTypeOutputInfo(source_type, &function, &varlena);
	fmgr_info(function, &reader->source_output);
}

void
row_reader_init(ValueReader *reader, const Applier *applier, const RowTable *table,
				const ColumnPair *pair, TupleDesc columns)
{
	const WireColumn *source = pair->source >= 0 ? &table->wire.columns[pair->source] : NULL;
	Oid type;
	Oid function;

	*reader = (ValueReader){.pair = *pair, .encoding = applier->encoding};
	reader->attribute = TupleDescAttr(columns, pair->column - 1);
	reader->typmod = reader->attribute->atttypmod;
	type = getBaseTypeAndTypmod(reader->attribute->atttypid, &reader->typmod);
	reader->is_domain = type != reader->attribute->atttypid;

	if (source != NULL && source->binary && source->type == type)
		reader->form = VALUE_BINARY;
	else if (source != NULL && source->binary)
		init_conversion(reader, source->type);
	if (reader->form == VALUE_BINARY)
		getTypeBinaryInputInfo(type, &function, &reader->read_parameter);
	else
		getTypeInputInfo(type, &function, &reader->read_parameter);
	fmgr_info(function, &reader->read);
}

static Datum
receive(const ValueReader *reader, FmgrInfo *function, const WireValue *value, int32 typmod)
{
	StringInfoData bytes = {.data = (char *) value->data, .len = value->length};
	Datum datum = ReceiveFunctionCall(function, &bytes, reader->read_parameter, typmod);

	if (bytes.cursor != bytes.len)
		ereport(ERROR, (errcode(ERRCODE_PROTOCOL_VIOLATION),
						errmsg("malformed binary value for column \"%s\"", reader->pair.name)));
	return datum;
}

static Datum
read_text(ValueReader *reader, const char *text)
{
	return InputFunctionCall(&reader->read, (char *) text, reader->read_parameter, reader->typmod);
}

static Datum
read_present(ValueReader *reader, const WireValue *value)
{
	if (reader->form == VALUE_BINARY)
		return receive(reader, &reader->read, value, reader->typmod);
	if (reader->form == VALUE_TEXT)
		return read_text(reader, pg_any_to_server(value->data, value->length, reader->encoding));
	return read_text(reader,
					 OutputFunctionCall(&reader->source_output,
										receive(reader, &reader->source_receive, value, -1)));
}

bool
row_read_value(ValueReader *reader, const WireValue *row, TupleTableSlot *slot)
{
	int index = reader->pair.column - 1;
	const WireValue *value;

	if (reader->pair.literal != NULL)
	{
		slot->tts_values[index] = read_text(reader, reader->pair.literal);
		slot->tts_isnull[index] = false;
		return true;
	}
	if (row == NULL || row[reader->pair.source].kind == WIRE_VALUE_UNSENT)
		return false;
	value = &row[reader->pair.source];
	slot->tts_isnull[index] = value->kind == WIRE_VALUE_NULL;
	slot->tts_values[index] = slot->tts_isnull[index] ? (Datum) 0 : read_present(reader, value);
	return true;
}

void
row_check_domain(ValueReader *reader, const TupleTableSlot *slot)
{
	int index = reader->pair.column - 1;

	/* An outer join can put a null in any domain, and the source may have stored it. */
	if (reader->is_domain && !slot->tts_isnull[index])
		domain_check(slot->tts_values[index], false, reader->attribute->atttypid,
					 &reader->domain_cache, reader->read.fn_mcxt);
}

bool
row_domain_runs_code(const ValueReader *reader)
{
	DomainConstraintRef *domain;
	ListCell *cell;

	if (!reader->is_domain)
		return false;
	domain = palloc(sizeof(DomainConstraintRef));
	InitDomainConstraintRef(reader->attribute->atttypid, domain, CurrentMemoryContext, false);
	foreach (cell, domain->constraints)
	{
		if (row_expression_runs_code((Node *) ((DomainConstraintState *) lfirst(cell))->check_expr))
			return true;
	}
	return false;
}
