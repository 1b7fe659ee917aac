/*
 * slot_claims.c
 *		claim_slot and release_slot: the source's record of who reads each named slot.
 *
 * Whoever has REPLICATION can drop or read any slot, so these give no new right.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"

#include "serve/answer.h"
#include "store/catalog.h"

PG_FUNCTION_INFO_V1(ddlgate_claim_slot);
PG_FUNCTION_INFO_V1(ddlgate_release_slot);

static const char *
argument(FunctionCallInfo fcinfo, int number)
{
	return PG_ARGISNULL(number) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(number));
}

Datum
ddlgate_claim_slot(PG_FUNCTION_ARGS)
{
	const char *args[] = {argument(fcinfo, 0), argument(fcinfo, 1), argument(fcinfo, 2)};
	const char *reader;

	answer_require_replication();
	reader = single_value(
		catalog_query("SELECT reader FROM ddlgate.slot_claim WHERE slot_name = $1", 1, args));
	if (reader != NULL)
		PG_RETURN_TEXT_P(cstring_to_text(reader));
	if (args[1] != NULL)
	{
		answer_extract(args[1]);

		/* The synchronous standby may be this very replicat, which is not streaming yet. */
		set_config_option("synchronous_commit", "local", PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_LOCAL, true, 0, false);
		catalog_execute("INSERT INTO ddlgate.slot_claim VALUES ($1, $2, $3)", lengthof(args), args);
	}
	PG_RETURN_NULL();
}

Datum
ddlgate_release_slot(PG_FUNCTION_ARGS)
{
	const char *slot = argument(fcinfo, 0);

	answer_require_replication();
	if (catalog_execute("DELETE FROM ddlgate.slot_claim WHERE slot_name = $1", 1, &slot) == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("no replicat has claimed replication slot \"%s\"", slot ? slot : ""),
				errhint("Only a slot that was named in add_replicat is claimed, in the source's "
						"database."));
	PG_RETURN_VOID();
}
