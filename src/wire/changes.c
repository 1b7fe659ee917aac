/*
 * changes.c
 *		Tables and row changes on the wire.
 *
 * A value starts with a number: 0 for NULL, 1 for one that is not sent, else its length plus 2.
 * Its bytes end in a zero, so that the receiver can use text where it lies.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"

#include "wire/changes.h"
#include "wire/formats.h"

#define TABLE_FULL_IDENTITY 0x01
#define TABLE_HAS_EXCEPTED 0x02
#define TABLE_HAS_FIELDS 0x04

#define COLUMN_BINARY 0x01
#define COLUMN_KEY 0x02
#define COLUMN_GENERATED 0x04

/* In the field of the projection */
#define COLUMN_PRIMARY 0x01
#define COLUMN_VARIES 0x02
#define COLUMN_TOKEN 0x04

/* Added to the action of an update that has an old row. */
#define CHANGE_OLD_ROW 0x10

/* Added to the action of a change whose failure follows its rows. */
#define CHANGE_FAILED 0x20

#define VALUE_NULL 0
#define VALUE_UNSENT 1
#define VALUE_EMPTY 2

static int
get_column_count(WireReader *in)
{
	int count = wire_get_count(in);

	if (count > MaxHeapAttributeNumber)
		wire_corrupt("a table has too many columns");
	return count;
}

static void
put_column(StringInfo out, const WireColumn *column)
{
	wire_put_string(out, column->name);
	wire_put_number(out, column->type);
	wire_put_number(out, (uint32) (column->typmod + 1));
	wire_put_byte(out, (column->binary ? COLUMN_BINARY : 0) | (column->key ? COLUMN_KEY : 0) |
						   (column->generated ? COLUMN_GENERATED : 0));
}

static void
get_column(WireReader *in, WireColumn *column)
{
	uint8 flags;

	column->name = wire_get_name(in);
	column->type = (Oid) wire_get_number(in);
	column->typmod = (int32) (wire_get_number(in) - 1);
	flags = wire_get_flags(in, COLUMN_BINARY | COLUMN_KEY | COLUMN_GENERATED);
	column->binary = (flags & COLUMN_BINARY) != 0;
	column->key = (flags & COLUMN_KEY) != 0;
	column->generated = (flags & COLUMN_GENERATED) != 0;

	/* The stream is untrusted, and a receive function is handed its bytes. */
	if (column->binary && !wire_type_is_binary(column->type))
		wire_corrupt("a column is binary though its type cannot be");
}

bool
wire_type_is_binary(Oid type)
{
	static const Oid types[] = {
		BOOLOID, INT2OID, INT4OID,	 INT8OID,	   OIDOID,		   FLOAT4OID,  FLOAT8OID, MONEYOID,
		DATEOID, TIMEOID, TIMETZOID, TIMESTAMPOID, TIMESTAMPTZOID, NUMERICOID, UUIDOID,	  BYTEAOID};

	for (size_t i = 0; i < lengthof(types); i++)
		if (types[i] == type)
			return true;
	return false;
}

char *
wire_failure(int sqlstate, const char *text)
{
	return psprintf("[%s] %s", unpack_sql_state(sqlstate), text);
}

void
wire_raise_failure(const RowChange *change)
{
	const char *text = change->failure;
	size_t prefix = strlen("[00000] ");

	if (text == NULL)
		return;
	if (strlen(text) < prefix || text[0] != '[')
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the source could not send the row: %s", text),
				errhint("Only skipping it helps; the source will not send it next time either."));
	ereport(
		ERROR, errcode(MAKE_SQLSTATE(text[1], text[2], text[3], text[4], text[5])),
		errmsg("the source could not send the row: %s", text + prefix),
		errhint(
			"Changes are judged by the rules of their time.  Skip it, or mend the extract's rules and CALL ddlgate.resync()."));
}

int
wire_column_index(const WireTable *table, const char *name)
{
	int index = table->ncolumns - 1;

	while (index >= 0 && strcmp(table->columns[index].name, name) != 0)
		index--;
	return index;
}

const char *
wire_value_text(const WireColumn *column, const WireValue *value, int encoding)
{
	StringInfoData bytes = {.data = unconstify(char *, value->data), .len = value->length};
	Oid receive;
	Oid output;
	Oid parameter;
	bool varlena;

	if (value->kind != WIRE_VALUE_PRESENT)
		return NULL;
	if (!column->binary)
		return pg_any_to_server(value->data, value->length,
								column->is_local ? GetDatabaseEncoding() : encoding);
	getTypeBinaryInputInfo(column->type, &receive, &parameter);
	getTypeOutputInfo(column->type, &output, &varlena);
	return OidOutputFunctionCall(output, OidReceiveFunctionCall(receive, &bytes, parameter, -1));
}

void
wire_description_without_fields(WireTable *table)
{
	table->source->extension = NULL;
	if (table->actions != 0 || table->truncate_actions != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the replicat cannot obey the EVENTACTIONS of table \"%s\"",
					   table->source->name.name),
				errhint("Upgrade ddlgate on the target."));
	table->checks = table->withheld = NIL;
	table->has_gaps = false;
	for (int i = 0; i < table->ncolumns; i++)
		table->columns[i].primary = table->columns[i].varies = table->columns[i].is_token = false;
}

static void
put_projection(StringInfo fields, const WireTable *table)
{
	StringInfo body = makeStringInfo();
	bool tells = table->has_gaps || table->withheld != NIL;

	wire_put_byte(body, table->has_gaps);
	wire_put_strings(body, table->withheld);
	for (const WireColumn *column = table->columns; column < table->columns + table->ncolumns;
		 column++)
	{
		wire_put_byte(body, (column->primary ? COLUMN_PRIMARY : 0) |
								(column->varies ? COLUMN_VARIES : 0) |
								(column->is_token ? COLUMN_TOKEN : 0));
		tells |= column->primary || column->varies;
	}
	if (tells)
		wire_put_field(fields, WIRE_TAG_PROJECTION, body);
}

static void
get_projection(WireReader *body, WireTable *table)
{
	table->has_gaps = wire_get_byte(body) != 0;
	table->withheld = wire_get_strings(body);
	for (int i = 0; i < table->ncolumns; i++)
	{
		uint8 flags = wire_get_byte(body);

		table->columns[i].primary = (flags & COLUMN_PRIMARY) != 0;
		table->columns[i].varies = (flags & COLUMN_VARIES) != 0;
		table->columns[i].is_token = (flags & COLUMN_TOKEN) != 0;
	}
}

void
wire_put_description(StringInfo out, const WireTable *table)
{
	StringInfo fields = makeStringInfo();

	if (table->checks != NIL)
	{
		StringInfo body = makeStringInfo();

		wire_put_strings(body, table->checks);
		wire_put_field(fields, WIRE_TAG_SOURCE_CHECKS, body);
	}
	if (table->actions != 0 || table->truncate_actions != 0)
	{
		StringInfo body = makeStringInfo();

		wire_put_number(body, table->actions);
		wire_put_number(body, table->truncate_actions);
		wire_put_field(fields, WIRE_TAG_EVENT_ACTIONS, body);
	}
	if (table->source->extension != NULL)
	{
		StringInfo body = makeStringInfo();

		wire_put_string(body, table->source->extension);
		wire_put_field(fields, WIRE_TAG_EXTENSION, body);
	}
	put_projection(fields, table);
	wire_put_number(out, table->id);
	wire_put_table(out, table->source);
	wire_put_byte(out, (table->full_identity ? TABLE_FULL_IDENTITY : 0) |
						   (table->has_excepted ? TABLE_HAS_EXCEPTED : 0) |
						   (fields->len > 0 ? TABLE_HAS_FIELDS : 0));
	wire_put_number(out, table->ncolumns);
	for (int i = 0; i < table->ncolumns; i++)
		put_column(out, &table->columns[i]);
	if (fields->len > 0)
		wire_put_bytes(out, fields->data, fields->len);
}

WireTable *
wire_get_description(WireReader *in)
{
	WireTable *table = palloc0(sizeof(WireTable));
	WireReader fields;
	WireReader body;
	uint8 flags;

	table->id = (Oid) wire_get_number(in);
	table->source = wire_get_table(in);
	flags = wire_get_flags(in, TABLE_FULL_IDENTITY | TABLE_HAS_EXCEPTED | TABLE_HAS_FIELDS);
	table->full_identity = (flags & TABLE_FULL_IDENTITY) != 0;
	table->has_excepted = (flags & TABLE_HAS_EXCEPTED) != 0;
	table->ncolumns = get_column_count(in);
	table->columns = palloc0(table->ncolumns * sizeof(WireColumn));
	for (int i = 0; i < table->ncolumns; i++)
		get_column(in, &table->columns[i]);
	if (!(flags & TABLE_HAS_FIELDS))
		return table;
	fields = wire_get_fields(in, WIRE_LAST_ODD_TAG);
	if (wire_find_field(fields, WIRE_TAG_SOURCE_CHECKS, &body))
		table->checks = wire_get_strings(&body);
	if (wire_find_field(fields, WIRE_TAG_EXTENSION, &body))
		table->source->extension = wire_get_string(&body);
	if (wire_find_field(fields, WIRE_TAG_PROJECTION, &body))
		get_projection(&body, table);
	if (wire_find_field(fields, WIRE_TAG_EVENT_ACTIONS, &body))
	{
		table->actions = (uint32) wire_get_number(&body);
		table->truncate_actions = (uint32) wire_get_number(&body);
	}
	return table;
}

static void
put_row(StringInfo out, const WireValue *row, int ncolumns)
{
	for (const WireValue *value = row; value < row + ncolumns; value++)
	{
		if (value->kind != WIRE_VALUE_PRESENT)
		{
			wire_put_number(out, value->kind == WIRE_VALUE_NULL ? VALUE_NULL : VALUE_UNSENT);
			continue;
		}
		wire_put_number(out, (uint64) value->length + VALUE_EMPTY);
		appendBinaryStringInfo(out, value->data, value->length);
		appendStringInfoCharMacro(out, '\0');
	}
}

static WireValue
get_value(WireReader *in)
{
	uint64 head = wire_get_number(in);
	uint64 length = head - VALUE_EMPTY;
	const char *data = in->next;

	if (head < VALUE_EMPTY)
		return (WireValue){.kind = head == VALUE_NULL ? WIRE_VALUE_NULL : WIRE_VALUE_UNSENT};
	if (length >= (uint64) (in->end - data) || data[length] != '\0')
		wire_corrupt("a value has the wrong length");
	in->next += length + 1;
	return (WireValue){.kind = WIRE_VALUE_PRESENT, .length = (int) length, .data = data};
}

static WireValue *
get_row(WireReader *in, WireValue *row, int ncolumns)
{
	for (int i = 0; i < ncolumns; i++)
		row[i] = get_value(in);
	return row;
}

void
wire_put_change(StringInfo out, const RowChange *change)
{
	bool marked = change->action == ROW_UPDATE && change->old_row;

	wire_put_byte(out, change->action | (marked ? CHANGE_OLD_ROW : 0) |
						   (change->failure ? CHANGE_FAILED : 0));
	wire_put_number(out, change->table);
	wire_put_number(out, change->ncolumns);
	if (change->old_row)
		put_row(out, change->old_row, change->ncolumns);
	if (change->new_row)
		put_row(out, change->new_row, change->ncolumns);
	if (change->failure)
		wire_put_string(out, change->failure);
}

void
wire_get_change(WireReader *in, RowChange *change)
{
	static WireValue old_row[MaxHeapAttributeNumber];
	static WireValue new_row[MaxHeapAttributeNumber];
	uint8 first = wire_get_byte(in);
	uint8 head = first & ~CHANGE_FAILED;
	bool marked = head == (ROW_UPDATE | CHANGE_OLD_ROW);

	if (head > ROW_REWRITE && !marked)
		wire_corrupt("a row change is of no known kind");
	change->action = marked ? ROW_UPDATE : (RowAction) head;
	change->table = (Oid) wire_get_number(in);
	change->ncolumns = get_column_count(in);
	change->old_row = marked || head == ROW_DELETE ? get_row(in, old_row, change->ncolumns) : NULL;
	change->new_row = head != ROW_DELETE ? get_row(in, new_row, change->ncolumns) : NULL;
	change->failure = (first & CHANGE_FAILED) ? wire_get_string(in) : NULL;
}

void
wire_put_truncate(StringInfo out, const WireTruncate *truncate)
{
	wire_put_byte(out, truncate->restart_identity);
	wire_put_number(out, list_length(truncate->tables));
	foreach_oid (relid, truncate->tables)
		wire_put_number(out, relid);
}

WireTruncate *
wire_get_truncate(WireReader *in)
{
	WireTruncate *truncate = palloc0(sizeof(WireTruncate));

	truncate->restart_identity = wire_get_byte(in) != 0;
	for (int left = wire_get_count(in); left > 0; left--)
		truncate->tables = lappend_oid(truncate->tables, (Oid) wire_get_number(in));
	return truncate;
}

const WireValue *
wire_whole_new_row(const RowChange *change)
{
	WireValue *row = palloc(change->ncolumns * sizeof(WireValue));

	for (int i = 0; i < change->ncolumns; i++)
	{
		bool unsent = change->new_row[i].kind == WIRE_VALUE_UNSENT;

		row[i] = unsent && change->old_row != NULL ? change->old_row[i] : change->new_row[i];
	}
	return row;
}
