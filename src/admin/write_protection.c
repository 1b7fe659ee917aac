/*
 * write_protection.c
 *		The trigger that keeps other roles from writing to ddlgate's tables.
 *
 * Privileges alone would let in pg_write_all_data, which could then end capture, lift run_as, or
 * point a replicat at a source of its own.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/rel.h"

PG_FUNCTION_INFO_V1(ddlgate_guard_table);

Datum
ddlgate_guard_table(PG_FUNCTION_ARGS)
{
	Relation table;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("ddlgate.guard_table() can only be called as a trigger"));

	table = ((TriggerData *) fcinfo->context)->tg_relation;
	if (!has_privs_of_role(GetUserId(), table->rd_rel->relowner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", RelationGetRelationName(table)),
				errhint("Only superusers may change ddlgate's tables."));
	return PointerGetDatum(NULL);
}
