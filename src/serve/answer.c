/*
 * answer.c
 *		What the ddlgate.source_* functions of the load have in common.
 *
 * No GRANT can say "whoever has REPLICATION", so anyone may call them and they check for it.
 */
#include "postgres.h"

#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "serve/answer.h"
#include "store/rule_store.h"

void
answer_require_replication(void)
{
	if (!superuser() && !has_rolreplication(GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied: only a role with the REPLICATION attribute may act as a "
					   "replicat"));
}

const RuleSet *
answer_extract(const char *name)
{
	List *extracts = rule_store_extracts();

	foreach_ptr (RuleSet, extract, extracts)
		if (strcmp(extract->process, name) == 0)
			return extract;
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("extract \"%s\" does not exist", name),
			errhint("Call ddlgate.add_extract() in the source database first."));
	return NULL;
}

const RuleSet *
answer_begin(FunctionCallInfo fcinfo)
{
	answer_require_replication();
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	return answer_extract(text_to_cstring(PG_GETARG_TEXT_PP(0)));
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

WireReader
answer_argument(FunctionCallInfo fcinfo, int number)
{
	bytea *encoded = PG_GETARG_BYTEA_PP(number);

	return (WireReader){VARDATA_ANY(encoded), VARDATA_ANY(encoded) + VARSIZE_ANY_EXHDR(encoded),
						pg_get_client_encoding()};
}
