/*
 * ask.c
 *		Calling the source's ddlgate.source_* functions.
 *
 * Answers travel as hex, so their strings stay in the source's encoding, as in the stream.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "remote/ask.h"
#include "remote/connection.h"
#include "wire/answers.h"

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

char *
ask_bytes(const StringInfoData *bytes)
{
	char *hex = palloc0(2 * (size_t) bytes->len + 1);

	hex_encode(bytes->data, bytes->len, hex);
	return psprintf("decode('%s', 'hex')", hex);
}

void
ask_about_table(Source *source, const char *function, const char *extract, Oid table,
				const char *arguments)
{
	connection_start(source->connection,
					 psprintf("SELECT ddlgate.%s(%s, %u, %s)", function,
							  quote_literal_cstr(extract), table, arguments),
					 true);
}

WireReader
ask_await(Source *source)
{
	const PGresult *result = connection_finish(source->connection, CONNECTION_WAIT_FOREVER);
	const char *bytes;

	if (PQntuples(result) != 1 || PQnfields(result) != 1)
		wire_corrupt("an answer is not one value");
	if (PQgetisnull(result, 0, 0))
		return (WireReader){0};
	bytes = PQgetvalue(result, 0, 0);
	return (WireReader){bytes, bytes + PQgetlength(result, 0, 0), source->encoding};
}

List *
ask_listing(Source *source, const char *extract, bool unlogged)
{
	List *tables = NIL;

	foreach_ptr (WireReader, answer,
				 ask_source(source, "source_listing", extract, unlogged ? "true" : "false"))
	{
		bool updates = wire_get_byte(answer) != 0;
		bool removals = wire_get_byte(answer) != 0;
		LoadTable *table = wire_get_load_table(answer);

		table->updates = updates;
		table->removals = removals;
		tables = lappend(tables, table);
	}
	return tables;
}

bool
ask_for_logging(Source *source, const char *extract, const char *slot, const char *requests)
{
	if (source->is_standby || !source_catalog_is_current(source))
		return false;
	(void) source_query_patiently(
		source, psprintf("SELECT ddlgate.source_log_for(%s, %s, %s)", quote_literal_cstr(extract),
						 quote_literal_cstr(slot), quote_literal_cstr(requests)));
	return true;
}
