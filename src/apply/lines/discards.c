/*
 * discards.c
 *		Keeping the changes that are discarded or skipped.
 *
 * A change is kept twice: as JSON for people, and as it came for reapply().  That form is a
 * version, then the parts of a Discard in the wire's encoding.
 */
#include "postgres.h"

#include <limits.h>

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "apply/lines/discards.h"
#include "secrets/secrets.h"
#include "store/catalog.h"
#include "util/value_text.h"

#define DISCARD_VERSION 1
#define LARGEST_CHANGE (64 * 1024 * 1024)
#define ROW_OVERHEAD 100
#define RECOUNT_MILLISECONDS 1000

static int limit_kilobytes = 256 * 1024;

typedef struct Showing
{
	const WireTable *table;
	const RowChange *change;
	int encoding;
	const char **rows;
} Showing;

void
discards_init(void)
{
	DefineCustomIntVariable(
		"ddlgate.discards_size", "How much ddlgate.discards may hold for one replicat.", NULL,
		&limit_kilobytes, limit_kilobytes, 0, INT_MAX, PGC_SIGHUP, GUC_UNIT_KB, NULL, NULL, NULL);
}

/* Rows go only by a user's hand, so they are counted again only when there seems to be no room. */
static bool
take_room(Applier *applier, int64 size)
{
	ApplyLink *link = &applier->link;
	int64 room = (int64) limit_kilobytes * 1024 - size;

	if (!catalog_is_current() || size > LARGEST_CHANGE)
		return false;
	if (link->discards_counted_at == 0 ||
		(link->discarded_bytes > room &&
		 TimestampDifferenceExceeds(link->discards_counted_at, GetCurrentTimestamp(),
									RECOUNT_MILLISECONDS)))
	{
		link->discarded_bytes = pg_strtoint64(single_value(
			catalog_query("SELECT coalesce(sum(size), 0) FROM ddlgate.discard WHERE process = $1",
						  1, &applier->name)));
		link->discards_counted_at = GetCurrentTimestamp();
	}
	if (link->discarded_bytes > room)
		return false;
	link->discarded_bytes += size;
	return true;
}

static void
insert(const Applier *applier, const char *table, const char *operation, const char *const rows[2],
	   const char *error, int64 size, const StringInfoData *bytes)
{
	char *hex = bytes ? palloc0(2 * (size_t) bytes->len + 1) : NULL;
	const char *args[] = {applier->name,
						  table,
						  operation,
						  rows[0],
						  rows[1],
						  error,
						  psprintf(INT64_FORMAT, size),
						  hex};

	if (bytes != NULL)
		hex_encode(bytes->data, bytes->len, hex);
	catalog_execute(
		"INSERT INTO ddlgate.discard (process, table_name, operation, old_row, new_row, error, size, change)"
		" VALUES ($1, $2, $3, $4::jsonb, $5::jsonb, $6, $7::integer, decode($8, 'hex'))",
		lengthof(args), args);
}

/* A value that the source did not send is left out. */
static const char *
row_json(const Showing *showing, const WireValue *row)
{
	StringInfo json = makeStringInfo();

	for (int i = 0; i < showing->table->ncolumns; i++)
	{
		const WireColumn *column = &showing->table->columns[i];

		if (row[i].kind == WIRE_VALUE_UNSENT || column->is_token)
			continue;
		appendStringInfoString(json, json->len ? ", " : "");
		escape_json(json, column->name);
		appendStringInfoString(json, row[i].kind == WIRE_VALUE_NULL ? ": null" : ": ");
		if (row[i].kind != WIRE_VALUE_NULL)
			escape_json(json, wire_value_text(column, &row[i], showing->encoding));
	}
	return psprintf("{%s}", json->data);
}

static void
show_rows(const void *argument)
{
	const Showing *showing = argument;
	const RowChange *change = showing->change;
	int nest_level = value_text_pin();

	showing->rows[0] = change->old_row ? row_json(showing, change->old_row) : NULL;
	showing->rows[1] = change->new_row ? row_json(showing, change->new_row) : NULL;
	AtEOXact_GUC(false, nest_level);
}

static StringInfo
encode(const Applier *applier, const RowTable *table, const char *target, const RowChange *change)
{
	const Circumstances *known = &applier->txn.circumstances;
	StringInfo out = makeStringInfo();

	wire_put_number(out, DISCARD_VERSION);
	wire_put_string(out, target);
	wire_put_number(out, applier->link.source->encoding);
	wire_put_strings(out, applier->link.provenance ? applier->link.provenance->path : NIL);
	wire_put_number(out, known->xid);
	wire_put_number(out, known->commit_lsn);
	wire_put_number(out, (uint64) known->commit_time);
	wire_put_number(out, (uint64) known->number);
	wire_put_stamp(out, known->stamp);
	wire_put_description(out, &table->sent);
	if (change != NULL)
		wire_put_change(out, change);
	return out;
}

static int64
size_of(const RowChange *change)
{
	int64 size = 0;

	for (int i = 0; change != NULL && i < change->ncolumns; i++)
		size += (change->old_row ? change->old_row[i].length : 0) +
				(change->new_row ? change->new_row[i].length : 0) + 2 * sizeof(int32);
	return size;
}

bool
discards_keep(Applier *applier, const RowTable *table, bool is_of_one_line, const RowChange *change,
			  const char *error)
{
	static const char *const operations[] = {[ROW_INSERT] = "INSERT",
											 [ROW_UPDATE] = "UPDATE",
											 [ROW_DELETE] = "DELETE",
											 [ROW_REWRITE] = "INSERT"};
	const char *target = relation_label(row_table_line(table)->target);
	int64 size = size_of(change) + strlen(error) + ROW_OVERHEAD;
	const char *rows[2] = {NULL};
	Showing showing = {&table->sent, change, applier->link.source->encoding, rows};
	const ErrorData *unreadable = NULL;

	if (!take_room(applier, size))
	{
		applier->txn.unkept++;
		return false;
	}
	if (change != NULL && showing.encoding == GetDatabaseEncoding())
		show_rows(&showing);
	else if (change != NULL && (unreadable = subtransaction_try(show_rows, &showing)) != NULL)
		error = psprintf("%s; its values cannot be shown: %s", error, unreadable->message);
	insert(applier, target, change ? operations[change->action] : "TRUNCATE", rows, error, size,
		   encode(applier, table, is_of_one_line ? target : NULL, change));
	return true;
}

bool
discards_keep_statement(Applier *applier, const char *statement, const char *error)
{
	int64 size = (int64) (strlen(statement) + strlen(error) + ROW_OVERHEAD);
	StringInfo json = makeStringInfo();

	if (!take_room(applier, size))
	{
		applier->txn.unkept++;
		return false;
	}
	escape_json(json, ddl_mask_secrets(statement));
	insert(applier, NULL, "DDL",
		   (const char *[]){NULL, psprintf("{\"statement\": %s}", json->data)}, error, size, NULL);
	return true;
}

void
discards_note(const Applier *applier, const char *text)
{
	if (catalog_is_current())
		insert(applier, NULL, NULL, (const char *[]){NULL, NULL}, text, 0, NULL);
}

Discard
discards_take(int64 id)
{
	const char *argument = psprintf(INT64_FORMAT, id);
	const QueryRow *row = first_row(catalog_query(
		"DELETE FROM ddlgate.discard WHERE id = $1::int8 RETURNING process::text, encode(change, 'hex') AS hex",
		1, &argument));
	const char *hex = row ? column_text(row, "hex") : NULL;
	StringInfoData bytes = {0};
	Discard discard = {0};
	WireReader in;

	if (hex == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				row ? errmsg("row %s of ddlgate.discards is no change to a table", argument)
					: errmsg("ddlgate.discards has no row %s", argument),
				row ? errhint("Run a statement by hand.  Then delete the row.") : 0);
	bytes.data = palloc0(strlen(hex) / 2 + 1);
	bytes.len = (int) hex_decode(hex, strlen(hex), bytes.data);
	in = wire_reader(&bytes);
	if (wire_get_number(&in) != DISCARD_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("row %s of ddlgate.discards is from a later release", argument));
	discard.process = column_text(row, "process");
	discard.target = wire_get_optional_string(&in);
	discard.encoding = (int) wire_get_number(&in);
	discard.path = wire_get_strings(&in);
	discard.circumstances.xid = (TransactionId) wire_get_number(&in);
	discard.circumstances.commit_lsn = wire_get_number(&in);
	discard.circumstances.commit_time = (TimestampTz) wire_get_number(&in);
	discard.circumstances.number = (int64) wire_get_number(&in);
	discard.circumstances.stamp = wire_get_stamp(&in);
	discard.table = wire_get_description(&in);
	if (in.next < in.end)
		wire_get_change(&in, discard.change = palloc(sizeof(RowChange)));
	return discard;
}
