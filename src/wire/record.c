/*
 * record.c
 *		What travels for one statement: its record, and the facts known only at its end.
 *
 * These bytes sit in WAL as well as in the stream, so each starts with the version of its layout.
 * Layout 2 is layout 1 with tagged fields in front, and is written only if there is a field.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_type.h"

#include "ddl/resolved_names.h"
#include "wire/formats.h"
#include "wire/names.h"
#include "wire/record.h"

#define LAYOUT_PLAIN 1
#define LAYOUT_WITH_FIELDS 2

#define FLAG_SUPERUSER 0x01
#define FLAG_ROWS_FOLLOW 0x02
#define FLAG_DEFINITION_ONLY 0x04
#define FLAG_AWAITS_FACTS 0x08
#define FLAG_MAY_BE_MISSING 0x10
#define FLAGS_KNOWN 0x1F

/* The catalog of a chosen name travels as its place here. */
static const Oid chosen_catalogs[] = {RelationRelationId, ConstraintRelationId,
									  StatisticExtRelationId, TypeRelationId};

typedef void (*ItemWriter)(StringInfo out, const void *item);
typedef void *(*ItemReader)(WireReader *in);

static void
put_list(StringInfo out, List *items, ItemWriter put_item)
{
	ListCell *cell;

	wire_put_number(out, list_length(items));
	foreach (cell, items)
		put_item(out, lfirst(cell));
}

static List *
get_list(WireReader *in, ItemReader get_item)
{
	List *items = NIL;

	for (int left = wire_get_count(in); left > 0; left--)
		items = lappend(items, get_item(in));
	return items;
}

static void
put_head(StringInfo out, const StringInfoData *fields)
{
	wire_put_number(out, fields->len > 0 ? LAYOUT_WITH_FIELDS : LAYOUT_PLAIN);
	if (fields->len > 0)
		wire_put_bytes(out, fields->data, fields->len);
}

/* Returns the fields. */
static WireReader
get_head(WireReader *in, int last_odd_tag)
{
	uint64 layout = wire_get_number(in);

	if (layout != LAYOUT_PLAIN && layout != LAYOUT_WITH_FIELDS)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("ddlgate statement record has unknown version " UINT64_FORMAT, layout),
				errhint("Install the source's release of ddlgate on the target."));
	return layout == LAYOUT_PLAIN ? (WireReader){0} : wire_get_fields(in, last_odd_tag);
}

WireReader
wire_without_fields(WireReader encoded)
{
	StringInfo plain = makeStringInfo();

	(void) get_head(&encoded, 0);
	wire_put_number(plain, LAYOUT_PLAIN);
	appendBinaryStringInfo(plain, encoded.next, (int) (encoded.end - encoded.next));
	return wire_reader(plain);
}

/* Each shape follows the position of its entry among the statement's names. */
static void
put_defined_shapes(StringInfo fields, const ResolvedNames *names)
{
	StringInfo body = makeStringInfo();

	foreach_ptr (const NameEntry, entry, names->entries)
	{
		if (entry->defined_shape == NULL)
			continue;
		wire_put_number(body, foreach_current_index(entry));
		wire_put_string(body, entry->defined_shape);
	}
	if (body->len > 0)
		wire_put_field(fields, WIRE_TAG_DEFINED_SHAPES, body);
}

static void
get_defined_shapes(WireReader *body, ResolvedNames *names)
{
	while (body->next < body->end)
	{
		uint64 position = wire_get_number(body);

		if (position >= (uint64) list_length(names->entries))
			wire_corrupt("a shape belongs to no name");
		((NameEntry *) list_nth(names->entries, (int) position))->defined_shape =
			wire_get_string(body);
	}
}

static StringInfo
record_fields(const DdlRecord *record)
{
	StringInfo fields = makeStringInfo();
	StringInfo body = makeStringInfo();

	if (record->begins_detach)
	{
		wire_put_byte(body, record->detach_adds_check);
		wire_put_field(fields, WIRE_TAG_BEGINS_DETACH, body);
	}
	if (record->renamed_labels != NIL || record->altered_type)
	{
		resetStringInfo(body);
		wire_put_strings(body, record->renamed_labels);
		wire_put_string(body, record->altered_type);
		wire_put_field(fields, WIRE_TAG_OVERTAKEN, body);
	}
	if (record->actions != 0)
	{
		resetStringInfo(body);
		wire_put_number(body, record->actions);
		wire_put_field(fields, WIRE_TAG_EVENT_ACTIONS, body);
	}
	put_defined_shapes(fields, record->statement.names);
	if (record->reaches_pending)
		wire_put_field(fields, WIRE_TAG_REACHES_PENDING, makeStringInfo());
	return fields;
}

static void
read_record_fields(WireReader fields, DdlRecord *record)
{
	WireReader body;

	record->reaches_pending = wire_find_field(fields, WIRE_TAG_REACHES_PENDING, &body);
	record->begins_detach = wire_find_field(fields, WIRE_TAG_BEGINS_DETACH, &body);
	record->detach_adds_check = record->begins_detach && wire_get_byte(&body) != 0;
	if (wire_find_field(fields, WIRE_TAG_OVERTAKEN, &body))
	{
		record->renamed_labels = wire_get_strings(&body);
		record->altered_type = wire_get_optional_string(&body);
	}
	if (wire_find_field(fields, WIRE_TAG_EVENT_ACTIONS, &body))
		record->actions = (uint32) wire_get_number(&body);
	if (wire_find_field(fields, WIRE_TAG_DEFINED_SHAPES, &body))
		get_defined_shapes(&body, record->statement.names);
}

static void
put_text(StringInfo out, const void *item)
{
	const SourceText *source = item;

	wire_put_string(out, source->text);
	wire_put_names(out, source->names);
}

static void *
get_text(WireReader *in)
{
	SourceText *source = palloc(sizeof(SourceText));

	source->text = wire_get_string(in);
	source->names = wire_get_names(in);
	return source;
}

static void
put_setting(StringInfo out, const void *item)
{
	const Setting *setting = item;

	wire_put_string(out, setting->name);
	wire_put_string(out, setting->value);
}

static void *
get_setting(WireReader *in)
{
	Setting *setting = palloc(sizeof(Setting));

	setting->name = wire_get_string(in);
	setting->value = wire_get_string(in);
	return setting;
}

void
wire_put_record(StringInfo out, const DdlRecord *record)
{
	put_head(out, record_fields(record));
	wire_put_number(out, (record->superuser ? FLAG_SUPERUSER : 0) |
							 (record->rows_follow ? FLAG_ROWS_FOLLOW : 0) |
							 (record->definition_only ? FLAG_DEFINITION_ONLY : 0) |
							 (record->awaits_facts ? FLAG_AWAITS_FACTS : 0) |
							 (record->may_be_missing ? FLAG_MAY_BE_MISSING : 0));
	put_text(out, &record->statement);
	wire_put_byte(out, record->definition.text != NULL);
	if (record->definition.text)
		put_text(out, &record->definition);
	put_list(out, record->stand_ins, put_text);
	wire_put_string(out, record->role);
	put_list(out, record->settings, put_setting);
	wire_put_number(out, (uint64) record->transaction_time);
	wire_put_number(out, (uint64) record->statement_time);
	wire_put_string(out, record->password);
	wire_put_string(out, record->renamed_schema);
}

static TimestampTz
get_time(WireReader *in)
{
	TimestampTz time = (TimestampTz) wire_get_number(in);

	if (!IS_VALID_TIMESTAMP(time))
		wire_corrupt("a statement's time is out of range");
	return time;
}

DdlRecord *
wire_get_record(WireReader *in)
{
	DdlRecord *record = palloc0(sizeof(DdlRecord));
	WireReader fields = get_head(in, WIRE_LAST_ODD_TAG);
	uint8 flags = wire_get_flags(in, FLAGS_KNOWN);

	record->superuser = (flags & FLAG_SUPERUSER) != 0;
	record->rows_follow = (flags & FLAG_ROWS_FOLLOW) != 0;
	record->definition_only = (flags & FLAG_DEFINITION_ONLY) != 0;
	record->awaits_facts = (flags & FLAG_AWAITS_FACTS) != 0;
	record->may_be_missing = (flags & FLAG_MAY_BE_MISSING) != 0;
	record->statement = *(SourceText *) get_text(in);
	if (wire_get_byte(in))
		record->definition = *(SourceText *) get_text(in);
	record->stand_ins = get_list(in, get_text);
	record->role = wire_get_optional_string(in);
	record->settings = get_list(in, get_setting);
	record->transaction_time = get_time(in);
	record->statement_time = get_time(in);
	record->password = wire_get_optional_string(in);
	record->renamed_schema = wire_get_optional_string(in);
	read_record_fields(fields, record);
	return record;
}

static void
put_value(StringInfo out, const void *item)
{
	const ColumnValue *value = item;

	wire_put_string(out, value->column);
	wire_put_string(out, value->value);
}

static void *
get_value(WireReader *in)
{
	ColumnValue *value = palloc(sizeof(ColumnValue));

	value->column = wire_get_name(in);
	value->value = wire_get_optional_string(in);
	return value;
}

static void
put_rewritten(StringInfo out, const void *item)
{
	const RewrittenTable *rewritten = item;

	wire_put_table(out, rewritten->table);
	wire_put_byte(out, rewritten->replaces);
}

static void *
get_rewritten(WireReader *in)
{
	RewrittenTable *rewritten = palloc(sizeof(RewrittenTable));

	rewritten->table = wire_get_table(in);
	rewritten->replaces = wire_get_byte(in) != 0;
	return rewritten;
}

static void
put_chosen(StringInfo out, const void *item)
{
	const ChosenName *chosen = item;
	uint8 kind = 0;

	while (chosen_catalogs[kind] != chosen->catalog)
		kind++;
	wire_put_table(out, chosen->table);
	wire_put_string(out, chosen->shape);
	wire_put_string(out, chosen->name);
	wire_put_byte(out, kind);
}

static void *
get_chosen(WireReader *in)
{
	ChosenName *chosen = palloc(sizeof(ChosenName));
	uint8 kind;

	chosen->table = wire_get_table(in);
	chosen->shape = wire_get_string(in);
	chosen->name = wire_get_string(in);
	kind = wire_get_byte(in);
	if (kind >= lengthof(chosen_catalogs))
		wire_corrupt("a chosen name is of an unknown kind");
	chosen->catalog = chosen_catalogs[kind];
	return chosen;
}

static void
put_attached(StringInfo out, const void *item)
{
	const AttachedIndex *attached = item;

	wire_put_table(out, attached->table);
	wire_put_string(out, attached->name);
	wire_put_string(out, attached->parent);
}

static void *
get_attached(WireReader *in)
{
	AttachedIndex *attached = palloc(sizeof(AttachedIndex));

	attached->table = wire_get_table(in);
	attached->name = wire_get_name(in);
	attached->parent = wire_get_name(in);
	return attached;
}

static void
put_key_index(StringInfo out, const void *item)
{
	const KeyIndex *tie = item;

	wire_put_table(out, tie->table);
	wire_put_string(out, tie->key);
	wire_put_string(out, tie->key_shape);
	wire_put_string(out, tie->index);
	wire_put_string(out, tie->index_shape);
}

static void *
get_key_index(WireReader *in)
{
	KeyIndex *tie = palloc(sizeof(KeyIndex));

	tie->table = wire_get_table(in);
	tie->key = wire_get_name(in);
	tie->key_shape = wire_get_optional_string(in);
	tie->index = wire_get_name(in);
	tie->index_shape = wire_get_optional_string(in);
	return tie;
}

static void
put_list_field(StringInfo fields, WireTag tag, List *items, ItemWriter put_item)
{
	StringInfo body = makeStringInfo();

	put_list(body, items, put_item);
	if (items != NIL)
		wire_put_field(fields, tag, body);
}

static void
put_copied(StringInfo fields, const CopiedIndexes *copied)
{
	StringInfo body = makeStringInfo();

	wire_put_number(body, list_length(copied->models));
	foreach_oid (model, copied->models)
		wire_put_number(body, model);
	wire_put_number(body, copied->count);
	put_list(body, copied->statements, put_text);
	wire_put_field(fields, WIRE_TAG_COPIED_INDEXES, body);
}

static CopiedIndexes *
get_copied(WireReader *body)
{
	CopiedIndexes *copied = palloc0(sizeof(CopiedIndexes));

	for (int left = wire_get_count(body); left > 0; left--)
		copied->models = lappend_oid(copied->models, (Oid) wire_get_number(body));
	copied->count = wire_get_count(body);
	copied->statements = get_list(body, get_text);
	return copied;
}

void
wire_put_facts(StringInfo out, const DdlFacts *facts)
{
	StringInfo fields = makeStringInfo();

	put_list_field(fields, WIRE_TAG_CHOSEN_NAMES, facts->chosen, put_chosen);
	if (facts->copied)
		put_copied(fields, facts->copied);
	put_list_field(fields, WIRE_TAG_ATTACHED_INDEXES, facts->attached, put_attached);
	put_list_field(fields, WIRE_TAG_KEY_INDEXES, facts->key_indexes, put_key_index);
	put_head(out, fields);
	wire_put_byte(out, facts->awaited);
	put_list(out, facts->values, put_value);
	put_list(out, facts->rewritten, put_rewritten);
	put_list(out, facts->numbered, put_chosen);
	wire_put_string(out, facts->bound);
}

DdlFacts *
wire_get_facts(WireReader *in)
{
	DdlFacts *facts = palloc(sizeof(DdlFacts));
	WireReader fields = get_head(in, WIRE_LAST_ODD_TAG);
	WireReader body;

	facts->awaited = wire_get_byte(in) != 0;
	facts->values = get_list(in, get_value);
	facts->rewritten = get_list(in, get_rewritten);
	facts->chosen = facts->numbered = get_list(in, get_chosen);
	if (wire_find_field(fields, WIRE_TAG_CHOSEN_NAMES, &body))
		facts->chosen = get_list(&body, get_chosen);
	facts->bound = wire_get_optional_string(in);
	facts->copied =
		wire_find_field(fields, WIRE_TAG_COPIED_INDEXES, &body) ? get_copied(&body) : NULL;
	facts->attached = wire_find_field(fields, WIRE_TAG_ATTACHED_INDEXES, &body)
						  ? get_list(&body, get_attached)
						  : NIL;
	facts->key_indexes =
		wire_find_field(fields, WIRE_TAG_KEY_INDEXES, &body) ? get_list(&body, get_key_index) : NIL;
	return facts;
}
