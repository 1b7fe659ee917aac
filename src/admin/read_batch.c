/*
 * read_batch.c
 *		read_batch: a batch of the stream in words, through the reader that a replicat uses.
 */
#include "postgres.h"

#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "secrets/secrets.h"
#include "wire/stream.h"

PG_FUNCTION_INFO_V1(ddlgate_read_batch);

static void
add_line(ReturnSetInfo *result, const char *kind, Oid table, const char *detail)
{
	Datum values[] = {CStringGetTextDatum(kind), ObjectIdGetDatum(table),
					  detail ? CStringGetTextDatum(detail) : 0};
	bool nulls[] = {false, !OidIsValid(table), detail == NULL};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static char *
show_table(const WireTable *table)
{
	const QualifiedName *name = &table->source->name;
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text, "%s (", quote_qualified_identifier(name->schema, name->name));
	for (int i = 0; i < table->ncolumns; i++)
		appendStringInfo(&text, "%s%s%s", i ? ", " : "", quote_identifier(table->columns[i].name),
						 table->columns[i].key ? " KEY" : "");
	appendStringInfoChar(&text, ')');
	return text.data;
}

static void
add_message(ReturnSetInfo *result, const WireMessage *message)
{
	static const char *const actions[] = {[ROW_INSERT] = "insert",
										  [ROW_UPDATE] = "update",
										  [ROW_DELETE] = "delete",
										  [ROW_REWRITE] = "rewrite"};

	switch (message->kind)
	{
		case WIRE_TABLE:
			add_line(result, "table", message->table->id, show_table(message->table));
			break;
		case WIRE_TABLE_GONE:
			add_line(result, "table gone", message->gone, NULL);
			break;
		case WIRE_STAMP:
			add_line(result, "stamp", InvalidOid, timestamptz_to_str(message->stamp.time));
			break;
		case WIRE_CHANGE:
			add_line(result, actions[message->change.action], message->change.table, NULL);
			break;
		case WIRE_TRUNCATE:
			foreach_oid (relid, message->truncate->tables)
				add_line(result, "truncate", relid, NULL);
			break;
		case WIRE_RECORD:
			add_line(result, "statement", InvalidOid,
					 ddl_mask_secrets(message->record->statement.text));
			break;
		case WIRE_FACTS:
			add_line(result, "facts", InvalidOid, NULL);
			break;
	}
}

Datum
ddlgate_read_batch(PG_FUNCTION_ARGS)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);
	WireReader in = {.next = VARDATA_ANY(bytes),
					 .end = VARDATA_ANY(bytes) + VARSIZE_ANY_EXHDR(bytes),
					 .encoding = GetDatabaseEncoding()};
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	WireBatch batch;
	WireMessage message;

	InitMaterializedSRF(fcinfo, 0);
	wire_get_batch(&in, &batch);
	if (batch.first)
		add_line(result, "begin", InvalidOid, NULL);
	if (batch.cut_start || batch.cut_end)
		add_line(result, "piece", InvalidOid, NULL);
	while (!batch.cut_start && !batch.cut_end && wire_get_message(&batch.messages, &message))
		add_message(result, &message);
	if (batch.last)
		add_line(result, "commit", InvalidOid, NULL);
	return 0;
}
