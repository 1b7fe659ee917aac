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

#include "protect/protection.h"
#include "publish/captured.h"
#include "publish/sending.h"
#include "serve/answer.h"
#include "serve/as_of.h"
#include "serve/digest.h"
#include "serve/stretch.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "store/user_rows.h"
#include "util/compat.h"

/* A call ends at the first row past this size. */
#define ANSWER_BYTES (1024 * 1024)

typedef struct Reading
{
	const char *extract;
	Oid relid;
	const TableRules *rules;
	const Sending *sending;
	bool tells_places;
	StringInfo answer;
} Reading;

PG_FUNCTION_INFO_V1(ddlgate_source_read);
PG_FUNCTION_INFO_V1(ddlgate_source_scan);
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

	reading->rules = protection_of(rules_of(reading->extract), reading->relid);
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

	admit(reading, table);
	reading->sending = sending_create(table, ddl_source_table(reading->relid), reading->rules);
	wire_put_description(reading->answer, reading->sending->description);
}

static bool
add_row(void *argument, Relation table, HeapTuple row)
{
	const Reading *reading = argument;
	RowChange change;

	if (!sending_stored_row(reading->sending, table, row, &change))
		return true;
	if (reading->tells_places)
		wire_put_row_place(reading->answer, row->t_self);
	wire_put_change(reading->answer, &change);
	return reading->answer->len <= ANSWER_BYTES;
}

/* For a replicat whose own rules filter or compute what it compares. */
Datum
ddlgate_source_scan(PG_FUNCTION_ARGS)
{
	Reading reading = begin_reading(fcinfo, "source_scan");
	ReadPlace place = {0, (uint32) PG_GETARG_INT64(2), (uint16) PG_GETARG_INT32(3)};

	reading.tells_places = true;
	(void) stretch_read(reading.relid, &place, InvalidBlockNumber,
						&(RowVisitor){describe, add_row, &reading});
	return finish_reading(&reading, &place);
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

static const Sending *
admit_for_digest(void *argument, Relation table)
{
	const Reading *reading = argument;

	admit(argument, table);
	return rows_are_partial(reading->rules)
			   ? sending_create(table, ddl_source_table(reading->relid), reading->rules)
			   : NULL;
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
