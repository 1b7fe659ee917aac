/*
 * digest.c
 *		Hashing a table's rows, alike on both ends.
 *
 * A value is hashed as the stream would send it.  That needs no equality and no collation, and it
 * tells 1.0 from 1.00.  Hashes are added up in buckets, so the order of the rows does not matter,
 * and each duplicate counts.  The seed is new for each comparison, so no difference stays hidden.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/parse_type.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "serve/digest.h"
#include "serve/stretch.h"
#include "util/compat.h"

/* A stretch ends when it has listed this much. */
#define ENTRY_BYTES (1024 * 1024)

typedef struct HashedColumn
{
	const DigestColumn *column;
	int index; /* in a row */
	int encoding;
	FmgrInfo receive; /* these two make text of a value that comes in binary */
	FmgrInfo print;
	int32 typmod;
	Oid parameter;
	FmgrInfo input; /* these two are via's */
	FmgrInfo output;
	WireValue literal;
} HashedColumn;

struct Hashing
{
	Digest *digest;
	int count;
	HashedColumn *columns;
	List *senders; /* of arrays of HashedColumn */
	bool has_key;
};

typedef struct HashedScan
{
	Digest *digest;
	const Sending *sending;
	const Hashing *hashing;
	int listed_before;
} HashedScan;

Digest *
digest_create(const DigestRequest *request)
{
	Digest *digest = palloc0(sizeof(Digest));

	digest->request = request;
	digest->sums = palloc0(request->buckets * sizeof(uint64));
	initStringInfo(&digest->entries);
	return digest;
}

static Sending *
send_as_asked(Relation table, List *columns)
{
	Sending *sending = palloc0(sizeof(Sending));
	WireTable wire = {.columns = palloc0(list_length(columns) * sizeof(WireColumn))};
	int *attributes = palloc(list_length(columns) * sizeof(int));

	foreach_ptr (const DigestColumn, column, columns)
	{
		AttrNumber number;

		if (column->name == NULL)
			continue;
		if ((number = get_attnum(RelationGetRelid(table), column->name)) <= 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("table \"%s\" has no column \"%s\"", RelationGetRelationName(table),
						   column->name));
		if (column->binary &&
			!wire_type_is_binary(getBaseType(get_atttype(RelationGetRelid(table), number))))
			wire_corrupt("a column has no binary form to hash");
		attributes[wire.ncolumns] = number - 1;
		wire.columns[wire.ncolumns++] =
			(WireColumn){.name = column->name, .binary = column->binary};
	}
	sending->description = memcpy(palloc(sizeof(WireTable)), &wire, sizeof(WireTable));
	sending->encoder = row_encoder_create(table, &wire, attributes);
	return sending;
}

RowEncoder *
digest_encoder(Relation table, List *columns)
{
	return send_as_asked(table, columns)->encoder;
}

static WireValue
as_value(const char *text)
{
	return (WireValue){WIRE_VALUE_PRESENT, (int) strlen(text), text};
}

/* As the target's column reads it. */
static WireValue
convert(HashedColumn *hashed, WireValue value)
{
	if (hashed->column->via == NULL || value.kind != WIRE_VALUE_PRESENT)
		return value;
	return as_value(OutputFunctionCall(
		&hashed->output, InputFunctionCall(&hashed->input, pnstrdup(value.data, value.length),
										   hashed->parameter, hashed->typmod)));
}

static void
prepare_conversion(HashedColumn *hashed)
{
	Oid type;
	Oid function;
	bool varlena;

	compat_parse_type(hashed->column->via, &type, &hashed->typmod);
	if (type >= FirstGenbkiObjectId || get_typtype(type) == TYPTYPE_PSEUDO)
		wire_corrupt("a value is to be converted to a type that is not built in");
	getTypeInputInfo(type, &function, &hashed->parameter);
	fmgr_info(function, &hashed->input);
	getTypeOutputInfo(type, &function, &varlena);
	fmgr_info(function, &hashed->output);
}

static HashedColumn *
prepare_columns(List *columns)
{
	HashedColumn *all = palloc0(list_length(columns) * sizeof(HashedColumn));

	foreach_ptr (const DigestColumn, column, columns)
	{
		HashedColumn *hashed = &all[foreach_current_index(column)];

		hashed->column = column;
		if (column->via)
			prepare_conversion(hashed);
		if (column->literal)
			hashed->literal = convert(hashed, as_value(column->literal));
	}
	return all;
}

static void
find_column(HashedColumn *hashed, const WireTable *description, int encoding)
{
	const WireColumn *sent;
	Oid function;
	Oid parameter;
	bool varlena;

	if ((hashed->index = wire_column_index(description, hashed->column->name)) < 0 ||
		(hashed->column->binary && !description->columns[hashed->index].binary))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("column \"%s\" is no longer sent as it was", hashed->column->name));
	sent = &description->columns[hashed->index];
	hashed->encoding = sent->is_local || sent->binary ? GetDatabaseEncoding() : encoding;
	if (!sent->binary || hashed->column->binary)
		return;
	getTypeBinaryInputInfo(sent->type, &function, &parameter);
	fmgr_info(function, &hashed->receive);
	getTypeOutputInfo(sent->type, &function, &varlena);
	fmgr_info(function, &hashed->print);
}

Hashing *
digest_begin(Digest *digest, const WireTable *description, int encoding)
{
	Hashing *hashing = palloc(sizeof(Hashing));
	List *columns = digest->request->columns;

	*hashing = (Hashing){digest, list_length(columns), prepare_columns(columns)};
	foreach_ptr (const DigestColumn, column, columns)
	{
		hashing->has_key |= column->key;
		if (column->name != NULL)
			find_column(&hashing->columns[foreach_current_index(column)], description, encoding);
	}
	foreach_ptr (List, sender, digest->senders)
		hashing->senders = lappend(hashing->senders, prepare_columns(sender));
	return hashing;
}

static bool
has_literals(const Hashing *hashing, const HashedColumn *sender, const WireValue *values)
{
	for (int i = 0; i < hashing->count; i++)
		if (sender[i].column->literal &&
			(values[i].kind != WIRE_VALUE_PRESENT || values[i].length != sender[i].literal.length ||
			 memcmp(values[i].data, sender[i].literal.data, values[i].length) != 0))
			return false;
	return true;
}

static bool
is_of_a_sender(const Hashing *hashing, const WireValue *values)
{
	foreach_ptr (const HashedColumn, sender, hashing->senders)
		if (has_literals(hashing, sender, values))
			return true;
	return hashing->senders == NIL;
}

static WireValue
in_utf8(WireValue value)
{
	const char *text = pg_server_to_any(value.data, value.length, PG_UTF8);

	return text == value.data ? value : as_value(text);
}

static uint64
add_value(uint64 hash, WireValue value)
{
	if (value.kind != WIRE_VALUE_PRESENT)
		return ~hash_bytes_uint32_extended(0, hash);
	return hash_bytes_extended((const unsigned char *) value.data, value.length, hash);
}

/* In the form that was asked for. */
static WireValue
value_of(HashedColumn *hashed, const WireValue *row)
{
	WireValue value = row[hashed->index];
	StringInfoData bytes = {.data = unconstify(char *, value.data), .len = value.length};
	const char *text;

	if (value.kind != WIRE_VALUE_PRESENT)
		return value;
	if (OidIsValid(hashed->receive.fn_oid))
		return as_value(OutputFunctionCall(
			&hashed->print, ReceiveFunctionCall(&hashed->receive, &bytes, InvalidOid, -1)));
	text = hashed->encoding == GetDatabaseEncoding()
			   ? value.data
			   : pg_any_to_server(value.data, value.length, hashed->encoding);
	return text == value.data ? value : as_value(text);
}

void
digest_add(const Hashing *hashing, const RowChange *row, ItemPointerData place)
{
	Digest *digest = hashing->digest;
	const DigestRequest *request = digest->request;
	const WireValue *stored = row->new_row;
	DigestEntry entry = {request->seed, request->seed, place};
	int bucket;

	if (!is_of_a_sender(hashing, stored))
		return;
	for (HashedColumn *hashed = hashing->columns; hashed < hashing->columns + hashing->count;
		 hashed++)
	{
		WireValue value =
			hashed->column->name ? convert(hashed, value_of(hashed, stored)) : hashed->literal;

		if (request->in_utf8 && !hashed->column->binary && value.kind == WIRE_VALUE_PRESENT)
			value = in_utf8(value);
		entry.hash = add_value(entry.hash, value);
		if (request->wanted && hashed->column->key)
			entry.key = add_value(entry.key, value);
	}
	bucket = (int) (entry.hash & (request->buckets - 1));
	digest->sums[bucket] += entry.hash;
	digest->rows++;
	if (request->wanted == NULL || !request->wanted[bucket])
		return;
	entry.key = hashing->has_key ? entry.key : entry.hash;
	wire_put_digest_entry(&digest->entries, &entry);
}

static void
begin(void *argument, Relation table)
{
	HashedScan *scan = argument;
	Digest *digest = scan->digest;

	scan->sending = digest->admit ? digest->admit(digest->argument, table) : NULL;
	if (scan->sending == NULL)
		scan->sending = send_as_asked(table, digest->request->columns);
	if (scan->sending->fault != NULL)
		ReThrowError(unconstify(ErrorData *, scan->sending->fault));
	scan->hashing = digest_begin(digest, scan->sending->description, GetDatabaseEncoding());
}

static bool
add_row(void *argument, Relation table, HeapTuple row)
{
	const HashedScan *scan = argument;
	RowChange change;

	if (sending_stored_row(scan->sending, table, row, &change))
	{
		wire_raise_failure(&change);
		digest_add(scan->hashing, &change, row->t_self);
	}
	return scan->digest->entries.len - scan->listed_before <= ENTRY_BYTES;
}

void
digest_stretch(Digest *digest, Oid relid, ReadPlace *place)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(caller, "stretch", ALLOCSET_DEFAULT_SIZES);
	HashedScan scan = {.digest = digest, .listed_before = digest->entries.len};

	CHECK_FOR_INTERRUPTS();
	MemoryContextSwitchTo(context);
	if (!stretch_read(relid, place, InvalidBlockNumber, &(RowVisitor){begin, add_row, &scan}))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("only tables of access method \"heap\" can be compared"));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

void
digest_write(const Digest *digest, StringInfo out)
{
	appendBinaryStringInfo(out, digest->entries.data, digest->entries.len);
	for (int i = 0; digest->request->wanted == NULL && i < digest->request->buckets; i++)
		wire_put_number(out, digest->sums[i]);
}
