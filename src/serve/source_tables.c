/*
 * source_tables.c
 *		The source's tables, for a replicat that loads them under a slot's snapshot.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/rls.h"
#include "utils/varlena.h"

#include "protect/logging.h"
#include "protect/protection.h"
#include "publish/captured.h"
#include "publish/identity.h"
#include "publish/sending.h"
#include "serve/answer.h"
#include "serve/as_of.h"
#include "serve/drift.h"
#include "store/catalog.h"
#include "store/rule_store.h"
#include "store/user_rows.h"
#include "wire/answers.h"

/* Names come from the snapshot, not from the latest catalogs, where a table may be gone. */
static SourceTable *
read_lineage(char *lineage)
{
	SourceTable *table = palloc0(sizeof(SourceTable));
	List *parts;

	if (!SplitIdentifierString(lineage, '.', &parts))
		elog(ERROR, "could not read a table's lineage");
	table->database = get_database_name(MyDatabaseId);
	table->name = (QualifiedName){linitial(parts), lsecond(parts)};
	for (int i = 2; i < list_length(parts); i += 2)
	{
		QualifiedName *ancestor = palloc(sizeof(QualifiedName));

		*ancestor = (QualifiedName){list_nth(parts, i), list_nth(parts, i + 1)};
		table->ancestors = lappend(table->ancestors, ancestor);
	}
	return table;
}

static void
answer_table(FunctionCallInfo fcinfo, const RuleSet *extract, const LoadTable *table)
{
	const TableRules *rules = rules_for_table(extract, table->source);
	StringInfoData message;

	if (rules == NULL || !rules->inserts || !table_can_be_captured(table->id))
		return;
	initStringInfo(&message);
	wire_put_load_table(&message, table);
	answer_add(fcinfo, &message);
}

PG_FUNCTION_INFO_V1(ddlgate_source_tables);
Datum
ddlgate_source_tables(PG_FUNCTION_ARGS)
{
	const RuleSet *extract = answer_begin(fcinfo);
	const char *login = psprintf("%u", GetUserId());
	List *rows = catalog_query(
		"SELECT relid, lineage, reltuples::bigint, NOT (has_table_privilege($1::oid, relid, 'SELECT')"
		" AND has_schema_privilege($1::oid, relnamespace, 'USAGE')) AS forbidden"
		" FROM ddlgate.load_lineage() JOIN pg_class ON oid = relid"
		" ORDER BY lineage",
		1, &login);

	foreach_ptr (const QueryRow, row, rows)
	{
		LoadTable table = {.id = column_oid(row, "relid"),
						   .source = read_lineage(column_text(row, "lineage")),
						   .rows_estimated = strtoi64(column_text(row, "reltuples"), NULL, 10),
						   .readable = !column_is_true(row, "forbidden")};

		table.readable &= check_enable_rls(table.id, InvalidOid, true) != RLS_ENABLED;
		answer_table(fcinfo, extract, &table);
	}
	PG_RETURN_VOID();
}

typedef struct Listing
{
	const char *extract;
	const char *persistence;
	List **answers;
} Listing;

static void
list_tables(const void *argument)
{
	const Listing *listing = argument;
	const RuleSet *extract = rule_store_require(listing->extract);

	foreach_ptr (
		const QueryRow, row,
		catalog_query("SELECT oid, reltuples::bigint FROM pg_class WHERE relkind = 'r'"
					  " AND relpersistence::text = $1 AND oid >= 16384 ORDER BY relpages, oid",
					  1, &listing->persistence))
	{
		LoadTable table = {.id = column_oid(row, "oid"),
						   .source = ddl_source_table(column_oid(row, "oid")),
						   .rows_estimated = strtoi64(column_text(row, "reltuples"), NULL, 10)};
		const TableRules *rules = rules_for_table(extract, table.source);
		StringInfo message;

		if (rules == NULL || !rules->inserts || !table_can_be_copied(table.id))
			continue;
		table.readable = pg_class_aclcheck(table.id, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
						 check_enable_rls(table.id, InvalidOid, true) != RLS_ENABLED;
		message = makeStringInfo();
		wire_put_byte(message, rules->updates);
		wire_put_byte(message, rules->deletes && rules->truncates);
		wire_put_load_table(message, &table);
		*listing->answers = lappend(*listing->answers, message);
	}
}

/* Unlike source_tables, it has the tables that were dropped after the snapshot.  Smallest first. */
PG_FUNCTION_INFO_V1(ddlgate_source_listing);
Datum
ddlgate_source_listing(PG_FUNCTION_ARGS)
{
	const char *extract = pstrdup(answer_begin(fcinfo)->process);
	List *answers = NIL;

	as_of_snapshot(list_tables, &(Listing){extract, PG_GETARG_BOOL(1) ? "u" : "p", &answers});
	foreach_ptr (const StringInfoData, message, answers)
		answer_add(fcinfo, message);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(ddlgate_source_open_table);
Datum
ddlgate_source_open_table(PG_FUNCTION_ARGS)
{
	const RuleSet *extract = answer_begin(fcinfo);
	Oid relid = PG_GETARG_OID(1);
	Relation table = drift_open_table(relid);
	SourceTable *name = ddl_source_table(relid);
	const TableRules *rules = protection_of(extract, relid);
	StringInfoData message;

	if (rules == NULL || !table_can_be_captured(relid))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("extract \"%s\" no longer captures table %s", extract->process,
					   relation_label(name->name)));
	if (rules->filters != NIL || rules->colmap != NIL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("table %s cannot be copied through the filter or COLMAP of extract \"%s\"",
				   relation_label(name->name), extract->process),
			errdetail(
				"That takes ddlgate 1.1 on both ends, access method \"heap\", and a table that is not an extension's."));
	initStringInfo(&message);
	wire_put_string(&message, relation_user_rows(relid));
	wire_put_description(&message, sending_create(table, name, rules)->description);
	answer_add(fcinfo, &message);
	relation_close(table, NoLock);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(ddlgate_source_log_for);
Datum
ddlgate_source_log_for(PG_FUNCTION_ARGS)
{
	const char *extract = text_to_cstring(PG_GETARG_TEXT_PP(0));

	answer_require_replication();
	catalog_require();
	if (logging_store(extract, text_to_cstring(PG_GETARG_TEXT_PP(1)),
					  text_to_cstring(PG_GETARG_TEXT_PP(2))))
		identity_review_all();
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(ddlgate_source_awaits);
Datum
ddlgate_source_awaits(PG_FUNCTION_ARGS)
{
	const char *args[] = {text_to_cstring(PG_GETARG_TEXT_PP(0)),
						  text_to_cstring(PG_GETARG_TEXT_PP(1))};

	answer_require_replication();
	catalog_require();
	PG_RETURN_BOOL(
		catalog_query("SELECT FROM ddlgate.reload_request JOIN ddlgate.replicat ON name = process"
					  " WHERE slot_name = $1 AND source_id = ANY (string_to_array($2, ',')::oid[])",
					  lengthof(args), args) != NIL);
}

PG_FUNCTION_INFO_V1(ddlgate_source_verify);
Datum
ddlgate_source_verify(PG_FUNCTION_ARGS)
{
	answer_begin(fcinfo);
	drift_check_definitions();
	PG_RETURN_VOID();
}
