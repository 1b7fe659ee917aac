/*
 * source_read.c
 *		On the source: a table's rows or their hashes, for a replicat that copies or compares it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/objectaddress.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "publish/captured.h"
#include "publish/row_encoder.h"
#include "serve/answer.h"
#include "serve/as_of.h"
#include "serve/digest.h"
#include "serve/stretch.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "store/user_rows.h"
#include "util/compat.h"
#include "util/text.h"

/* A call ends at the first row past this size. */
#define ANSWER_BYTES (1024 * 1024)

typedef struct Reading
{
	const char *extract;
	Oid relid;
	const TableRules *rules;
	RowEncoder *encoder;
	StringInfo answer;
} Reading;

PG_FUNCTION_INFO_V1(ddlgate_source_read);
PG_FUNCTION_INFO_V1(ddlgate_source_fetch);
PG_FUNCTION_INFO_V1(ddlgate_source_digest);
PG_FUNCTION_INFO_V1(ddlgate_source_shun_indexes);

/* As of the snapshot.  Compiling them for each call would take too long. */
static RuleSet *rules_of_transaction;

static void
forget_rules(void *argument)
{
	rules_of_transaction = NULL;
}

static const RuleSet *
rules_of(const char *extract)
{
	if (rules_of_transaction == NULL || strcmp(rules_of_transaction->process, extract) != 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
		MemoryContextCallback *at_end = palloc0(sizeof(MemoryContextCallback));

		at_end->func = forget_rules;
		MemoryContextRegisterResetCallback(TopTransactionContext, at_end);
		rules_of_transaction = rule_store_require(extract);
		MemoryContextSwitchTo(caller);
	}
	return rules_of_transaction;
}

static Reading
begin_reading(FunctionCallInfo fcinfo, const char *function)
{
	Reading reading = {.extract = text_to_cstring(PG_GETARG_TEXT_PP(0)),
					   .relid = PG_GETARG_OID(1),
					   .answer = makeStringInfo()};

	answer_require_replication();
	catalog_require();
	as_of_require_snapshot(function);
	appendStringInfoSpaces(reading.answer, VARHDRSZ + READ_PLACE_LENGTH);
	return reading;
}

static Datum
finish_reading(const Reading *reading, const ReadPlace *place)
{
	SET_VARSIZE(reading->answer->data, reading->answer->len);
	wire_set_read_place(VARDATA(reading->answer->data), place);
	return PointerGetDatum(reading->answer->data);
}

/* A switchover reads unlogged tables too. */
static void
admit(void *argument, Relation table)
{
	Reading *reading = argument;

	reading->rules = rules_for_table(rules_of(reading->extract), ddl_source_table(reading->relid));
	if (reading->rules == NULL || table->rd_rel->relkind != RELKIND_RELATION ||
		!table_can_be_copied(reading->relid))
		stretch_report_overtaken(table, "not captured");
	if (pg_class_aclcheck(reading->relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
		check_enable_rls(reading->relid, InvalidOid, true) == RLS_ENABLED)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, RelationGetRelationName(table));
}

static void
describe(void *argument, Relation table)
{
	Reading *reading = argument;
	WireTable *description;
	int *attributes;

	admit(reading, table);
	description =
		captured_describe(table, ddl_source_table(reading->relid), reading->rules, &attributes);
	wire_put_description(reading->answer, description);
	reading->encoder = row_encoder_create(table, description, attributes);
}

static bool
add_row(void *argument, Relation table, HeapTuple row)
{
	const Reading *reading = argument;
	RowChange change = encode_stored_row(reading->encoder, table, row);

	wire_put_change(reading->answer, &change);
	return reading->answer->len <= ANSWER_BYTES;
}

Datum
ddlgate_source_read(PG_FUNCTION_ARGS)
{
	Reading reading = begin_reading(fcinfo, "source_read");
	ReadPlace place = {0, (uint32) PG_GETARG_INT64(2), (uint16) PG_GETARG_INT32(3)};
	const char *condition = relation_user_rows(reading.relid);

	if ((condition && condition[0]) ||
		!stretch_read(reading.relid, &place, (BlockNumber) PG_GETARG_INT64(4),
					  &(RowVisitor){describe, add_row, &reading}))
		PG_RETURN_NULL();
	return finish_reading(&reading, &place);
}

/* The answer is like source_read's, and may hold only the first of the rows. */
Datum
ddlgate_source_fetch(PG_FUNCTION_ARGS)
{
	Reading reading = begin_reading(fcinfo, "source_fetch");
	WireReader in = answer_argument(fcinfo, 2);
	int count = wire_get_count(&in);
	ItemPointerData *rows = palloc(count * sizeof(ItemPointerData));

	for (int i = 0; i < count; i++)
		rows[i] = wire_get_row_place(&in);
	stretch_fetch(reading.relid, rows, count, &(RowVisitor){describe, add_row, &reading});
	return finish_reading(&reading, &(ReadPlace){0});
}

static void
admit_for_digest(void *argument, Relation table, const DigestRequest *request)
{
	const Reading *reading = argument;

	admit(argument, table);
	foreach_ptr (const DigestColumn, column, request->columns)
		if (column->name && text_is_listed(reading->rules->colsexcept, column->name))
			stretch_report_overtaken(table, "given a column to withhold");
}

/* Answers with the sums of the whole table, or with some of its entries. */
Datum
ddlgate_source_digest(PG_FUNCTION_ARGS)
{
	Reading reading = begin_reading(fcinfo, "source_digest");
	WireReader in = answer_argument(fcinfo, 2);
	Digest *digest = digest_create(wire_get_digest_request(&in));
	ReadPlace place = {0, (uint32) PG_GETARG_INT64(3), (uint16) PG_GETARG_INT32(4)};

	digest->admit = admit_for_digest;
	digest->argument = &reading;
	do
		digest_stretch(digest, reading.relid, &place);
	while (place.next_block != InvalidBlockNumber && digest->entries.len <= ANSWER_BYTES);
	digest_write(digest, reading.answer);
	return finish_reading(&reading, &place);
}

Datum
ddlgate_source_shun_indexes(PG_FUNCTION_ARGS)
{
	answer_require_replication();
	as_of_shun_indexes();
	PG_RETURN_VOID();
}
