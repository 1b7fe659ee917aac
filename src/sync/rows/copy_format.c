/*
 * copy_format.c
 *		The rows of a COPY, as the stream's.
 *
 * A COPY has one format for all columns.  Binary serves if the stream would send each of them so,
 * or if it is a string, whose binary form is its text.  Either way a message holds one row, and is
 * taken apart in place.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "port/pg_bswap.h"

#include "sync/rows/copy_format.h"

/* A signature, flags, and the length of an extension, which no server writes. */
#define BINARY_HEADER_LENGTH 19
#define BINARY_TRAILER "\xff\xff"

static bool
suits_binary(const Source *source, const WireTable *table)
{
	for (int i = 0; i < table->ncolumns; i++)
	{
		Oid type = table->columns[i].type;

		if (!table->columns[i].binary && type != TEXTOID && type != VARCHAROID && type != BPCHAROID)
			return false;
	}

	/* In binary, strings come in the connection's encoding, which is this database's. */
	return source->encoding == GetDatabaseEncoding();
}

CopyReader
copy_reader_start(Source *source, const char *what, WireTable *description)
{
	bool binary = suits_binary(source, description);
	RowChange change = {.action = ROW_INSERT,
						.table = description->id,
						.ncolumns = description->ncolumns,
						.new_row = palloc(description->ncolumns * sizeof(WireValue))};

	for (int i = 0; i < description->ncolumns; i++)
		description->columns[i].binary &= binary;
	source_copy_start(source, binary ? psprintf("COPY %s TO STDOUT (FORMAT binary)", what)
									 : psprintf("COPY %s TO STDOUT (ENCODING '%s')", what,
												pg_encoding_to_char(source->encoding)));
	return (CopyReader){source, binary, binary, change};
}

/* COPY TO writes no octal or hex escape. */
static char
unescape(char letter)
{
	static const char letters[] = "bfnrtv";
	const char *known = strchr(letters, letter);

	return known && letter ? "\b\f\n\r\t\v"[known - letters] : letter;
}

/* Unescape a field in place, and end it with a zero byte in place of its tab or newline. */
static WireValue
read_field(char *start, char *end)
{
	char *out = memchr(start, '\\', end - start);

	if (out == start && end - start == 2 && start[1] == 'N')
		return (WireValue){.kind = WIRE_VALUE_NULL};
	if (out == NULL)
		out = end;
	for (const char *in = out; in < end; in++)
		*out++ = *in == '\\' && in + 1 < end ? unescape(*++in) : *in;
	*out = '\0';
	return (WireValue){WIRE_VALUE_PRESENT, (int) (out - start), start};
}

static bool
read_text(char *line, int length, RowChange *change)
{
	char *last = line + length - 1;

	if (length == 0 || *last != '\n')
		return false;
	for (int i = 0; i < change->ncolumns; i++)
	{
		char *end = i == change->ncolumns - 1 ? last : memchr(line, '\t', last - line);

		if (end == NULL)
			return false;
		change->new_row[i] = read_field(line, end);
		line = end + 1;
	}
	return true;
}

/*
 * A value must end in a zero byte.  That overwrites the next value's length once it has been read;
 * libpq puts one after the last value.
 */
static bool
read_binary(char *row, int length, RowChange *change)
{
	int at = sizeof(int16); /* past the number of columns */

	for (int i = 0; i < change->ncolumns; i++)
	{
		int32 size;

		if (length - at < (int) sizeof(size))
			return false;
		memcpy(&size, row + at, sizeof(size));
		size = (int32) pg_ntoh32(size);
		row[at] = '\0';
		at += sizeof(size);
		if (size > length - at)
			return false;
		change->new_row[i] = size < 0 ? (WireValue){.kind = WIRE_VALUE_NULL}
									  : (WireValue){WIRE_VALUE_PRESENT, size, row + at};
		at += Max(size, 0);
	}
	return at == length;
}

static bool
holds_row(const CopyReader *reader, const char *message, int length)
{
	return !reader->binary || (length > 0 && (length != sizeof(int16) ||
											  memcmp(message, BINARY_TRAILER, length) != 0));
}

bool
copy_reader_next(CopyReader *reader)
{
	char *message;
	int length;

	do
	{
		length = source_copy_row(reader->source, &message);
		if (length < 0)
			return false;
		if (reader->awaits_header && length >= BINARY_HEADER_LENGTH)
		{
			message += BINARY_HEADER_LENGTH;
			length -= BINARY_HEADER_LENGTH;
			reader->awaits_header = false;
		}
	} while (!holds_row(reader, message, length));
	if (reader->awaits_header ||
		!(reader->binary ? read_binary : read_text)(message, length, &reader->change))
		wire_corrupt("a copied row does not fit its table");
	return true;
}
