/*
 * answer.c
 *		What the ddlgate.source_* functions of the load have in common.
 *
 * No GRANT can say "whoever has REPLICATION", so anyone may call them and they check for it.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "admin/answer.h"
#include "catalog/rule_store.h"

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
