/*
 * answers.c
 *		What the source answers outside the stream, one message for each row of a result.
 */
#include "postgres.h"

#include "port/pg_bswap.h"

#include "wire/answers.h"

void
wire_put_sequence(StringInfo out, const SequenceValue *value)
{
	wire_put_table(out, value->sequence);
	wire_put_byte(out, value->table != NULL);
	if (value->table)
		wire_put_table(out, value->table);
	wire_put_string(out, value->shape);
	wire_put_number(out, value->storage);
	wire_put_number(out, (uint64) value->position.last_value);
	wire_put_byte(out, value->position.is_called);
}

SequenceValue *
wire_get_sequence(WireReader *in)
{
	SequenceValue *value = palloc(sizeof(SequenceValue));

	value->sequence = wire_get_table(in);
	value->table = wire_get_byte(in) ? wire_get_table(in) : NULL;
	value->shape = wire_get_optional_string(in);
	value->storage = (Oid) wire_get_number(in);
	value->position.last_value = (int64) wire_get_number(in);
	value->position.is_called = wire_get_byte(in) != 0;
	wire_expect_end(in);
	return value;
}

void
wire_put_load_table(StringInfo out, const LoadTable *table)
{
	wire_put_number(out, table->id);
	wire_put_table(out, table->source);
	wire_put_number(out, (uint64) table->rows_estimated);
	wire_put_byte(out, table->readable);
}

LoadTable *
wire_get_load_table(WireReader *in)
{
	LoadTable *table = palloc(sizeof(LoadTable));

	table->id = (Oid) wire_get_number(in);
	table->source = wire_get_table(in);
	table->rows_estimated = (int64) wire_get_number(in);
	table->readable = wire_get_byte(in) != 0;
	wire_expect_end(in);
	return table;
}

void
wire_set_read_place(char *out, const ReadPlace *place)
{
	uint32 blocks[] = {pg_hton32(place->blocks), pg_hton32(place->next_block)};
	uint16 item = pg_hton16(place->next_item);

	memcpy(out, blocks, sizeof(blocks));
	memcpy(out + sizeof(blocks), &item, sizeof(item));
}

ReadPlace
wire_get_read_place(WireReader *in)
{
	uint32 blocks[2];
	uint16 item;

	if (in->end - in->next < READ_PLACE_LENGTH)
		wire_corrupt("an answer is too short");
	memcpy(blocks, in->next, sizeof(blocks));
	memcpy(&item, in->next + sizeof(blocks), sizeof(item));
	in->next += READ_PLACE_LENGTH;
	return (ReadPlace){pg_ntoh32(blocks[0]), pg_ntoh32(blocks[1]), pg_ntoh16(item)};
}

void
wire_put_load_request(StringInfo out, const LoadRequest *request)
{
	wire_put_string(out, request->text);
	wire_put_string(out, request->role);
	wire_put_byte(out, request->unfiltered);
}

LoadRequest *
wire_get_load_request(WireReader *in)
{
	LoadRequest *request = palloc(sizeof(LoadRequest));

	request->text = wire_get_string(in);
	request->role = wire_get_optional_string(in);
	request->unfiltered = wire_get_byte(in) != 0;
	return request;
}

void
wire_put_load_record(StringInfo out, const LoadRecord *record)
{
	wire_put_string(out, record->owner);
	wire_put_byte(out, record->owner_is_superuser);
	wire_put_byte(out, record->mapped);
	wire_put_record(out, record->record);
}

LoadRecord *
wire_get_load_record(WireReader *in)
{
	LoadRecord *record = palloc(sizeof(LoadRecord));

	record->owner = wire_get_optional_string(in);
	record->owner_is_superuser = wire_get_byte(in) != 0;
	record->mapped = wire_get_byte(in) != 0;
	record->record = wire_get_record(in);
	wire_expect_end(in);
	return record;
}
