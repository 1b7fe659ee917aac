/*
 * buffer.c
 *		The values that every message is made of.
 *
 * A number takes seven bits a byte, lowest first.  Bytes follow their count.  A string is its
 * length plus one, so that zero can stand for NULL, and then its bytes.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "parser/scansup.h"

#include "wire/buffer.h"

#define NUMBER_BITS 7
#define NUMBER_MORE 0x80

void
wire_put_byte(StringInfo out, uint8 value)
{
	appendStringInfoCharMacro(out, (char) value);
}

void
wire_put_number(StringInfo out, uint64 value)
{
	for (; value >= NUMBER_MORE; value >>= NUMBER_BITS)
		wire_put_byte(out, (uint8) (value | NUMBER_MORE));
	wire_put_byte(out, (uint8) value);
}

void
wire_put_bytes(StringInfo out, const char *data, size_t length)
{
	wire_put_number(out, length);
	appendBinaryStringInfo(out, data, (int) length);
}

void
wire_put_string(StringInfo out, const char *value)
{
	wire_put_number(out, value ? strlen(value) + 1 : 0);
	if (value)
		appendStringInfoString(out, value);
}

void
wire_put_strings(StringInfo out, List *values)
{
	wire_put_number(out, list_length(values));
	foreach_ptr (const char, value, values)
		wire_put_string(out, value);
}

static void
put_name(StringInfo out, const QualifiedName *name)
{
	wire_put_string(out, name->schema);
	wire_put_string(out, name->name);
}

void
wire_put_table(StringInfo out, const SourceTable *table)
{
	wire_put_string(out, table->database);
	put_name(out, &table->name);
	wire_put_number(out, list_length(table->ancestors));
	foreach_ptr (const QualifiedName, ancestor, table->ancestors)
		put_name(out, ancestor);
}

WireReader
wire_reader(const StringInfoData *bytes)
{
	return (WireReader){bytes->data, bytes->data + bytes->len, GetDatabaseEncoding()};
}

static const char *
take(WireReader *in, uint64 length)
{
	const char *start = in->next;

	if (length > (uint64) (in->end - in->next))
		wire_corrupt("a message ends too soon");
	in->next += length;
	return start;
}

uint8
wire_get_byte(WireReader *in)
{
	return (uint8) *take(in, 1);
}

uint8
wire_get_flags(WireReader *in, uint8 known)
{
	uint8 flags = wire_get_byte(in);

	if (flags & ~known)
		wire_corrupt("a message has unknown flags");
	return flags;
}

uint64
wire_get_number(WireReader *in)
{
	uint64 value = 0;

	for (int shift = 0; shift < 64; shift += NUMBER_BITS)
	{
		uint8 byte = wire_get_byte(in);

		value |= (uint64) (byte & ~NUMBER_MORE) << shift;
		if (!(byte & NUMBER_MORE))
			return value;
	}
	wire_corrupt("a number is too long");
}

int
wire_get_count(WireReader *in)
{
	uint64 count = wire_get_number(in);

	if (count > (uint64) (in->end - in->next))
		wire_corrupt("a count exceeds its message");
	return (int) count;
}

WireReader
wire_get_bytes(WireReader *in)
{
	const char *start = take(in, wire_get_number(in));

	return (WireReader){.next = start, .end = in->next, .encoding = in->encoding};
}

char *
wire_get_optional_string(WireReader *in)
{
	uint64 size = wire_get_number(in);
	const char *start;
	char *converted;

	if (size == 0)
		return NULL;
	start = take(in, size - 1);
	if (memchr(start, '\0', size - 1))
		wire_corrupt("a string holds a zero byte");
	converted = pg_any_to_server(start, (int) (size - 1), in->encoding);
	return converted == start ? pnstrdup(start, size - 1) : converted;
}

char *
wire_get_string(WireReader *in)
{
	char *value = wire_get_optional_string(in);

	if (value == NULL)
		wire_corrupt("a string is missing");
	return value;
}

static char *
cut_name(char *name)
{
	if (name != NULL)
		truncate_identifier(name, (int) strlen(name), false);
	return name;
}

char *
wire_get_name(WireReader *in)
{
	return cut_name(wire_get_string(in));
}

char *
wire_get_optional_name(WireReader *in)
{
	return cut_name(wire_get_optional_string(in));
}

List *
wire_get_strings(WireReader *in)
{
	List *values = NIL;

	for (int left = wire_get_count(in); left > 0; left--)
		values = lappend(values, wire_get_string(in));
	return values;
}

static QualifiedName *
get_qualified_name(WireReader *in, QualifiedName *name)
{
	name->schema = wire_get_string(in);
	name->name = wire_get_string(in);
	return name;
}

SourceTable *
wire_get_table(WireReader *in)
{
	SourceTable *table = palloc0(sizeof(SourceTable));

	table->database = wire_get_string(in);
	get_qualified_name(in, &table->name);
	for (int left = wire_get_count(in); left > 0; left--)
		table->ancestors =
			lappend(table->ancestors, get_qualified_name(in, palloc(sizeof(QualifiedName))));
	return table;
}

void
wire_expect_end(const WireReader *in)
{
	if (in->next != in->end)
		wire_corrupt("a message is longer than its contents");
}
