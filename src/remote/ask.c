/*
 * ask.c
 *		Calling the source's ddlgate.source_* functions.
 *
 * Answers travel as hex, so their strings stay in the source's encoding, as in the stream.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "remote/ask.h"

static WireReader *
read_hex(char *hex, int encoding)
{
	WireReader *reader = palloc(sizeof(WireReader));
	size_t digits = strlen(hex);
	char *bytes = palloc(digits / 2 + 1);

	*reader = (WireReader){bytes, bytes + hex_decode(hex, digits, bytes), encoding};
	return reader;
}

List *
ask_source(Source *source, const char *function, const char *extract, const char *arguments)
{
	char *sql =
		psprintf("SELECT encode(answer, 'hex') AS hex FROM ddlgate.%s(%s%s%s) answer", function,
				 quote_literal_cstr(extract), arguments ? ", " : "", arguments ? arguments : "");
	List *answers = source_query(source, sql);
	ListCell *cell;

	foreach (cell, answers)
	{
		char *hex = column_text(lfirst(cell), "hex");

		lfirst(cell) = hex ? read_hex(hex, source->encoding) : NULL;
	}
	return answers;
}
