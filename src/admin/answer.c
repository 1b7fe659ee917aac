/*
 * answer.c
 *		What the ddlgate.source_* functions of the load have in common.
 *
 * No GRANT can say "whoever has REPLICATION", so anyone may call them and they check for it.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "admin/answer.h"
#include "catalog/rule_store.h"
#include "catalog/tables.h"

const RuleSet *
answer_begin(FunctionCallInfo fcinfo)
{
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(0));
	List *extracts;
	ListCell *cell;

	if (!superuser() && !has_rolreplication(GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to read extract \"%s\"", name),
				errhint("Only superusers and roles with the REPLICATION attribute may."));
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	extracts = rule_store_extracts();
	foreach (cell, extracts)
		if (strcmp(((RuleSet *) lfirst(cell))->process, name) == 0)
			return lfirst(cell);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("extract \"%s\" does not exist on the source", name),
			errhint("Create it there with ddlgate.add_extract()."));
	return NULL;
}

void
answer_add(FunctionCallInfo fcinfo, const StringInfoData *message)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	bool isnull = message == NULL;
	Datum value =
		isnull ? 0 : PointerGetDatum(cstring_to_text_with_len(message->data, message->len));

	tuplestore_putvalues(result->setResult, result->setDesc, &value, &isnull);
}

SourceTable *
answer_read_table(char *lineage)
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

List *
answer_find_oids(const char *sql)
{
	List *rows = catalog_query(sql, 0, NULL);
	List *oids = NIL;
	ListCell *cell;

	foreach (cell, rows)
		oids = lappend_oid(oids, atooid(*(char **) lfirst(cell)));
	return oids;
}
