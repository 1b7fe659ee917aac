/*
 * add_extract.c
 *		add_extract, drop_extract and lift_fence.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "admin/add_extract.h"
#include "admin/call.h"
#include "admin/pending.h"
#include "admin/setup.h"
#include "publish/identity.h"
#include "publish/rule_fit.h"
#include "secrets/log_mask.h"
#include "serve/answer.h"
#include "store/handover.h"
#include "store/journal.h"
#include "store/rule_changes.h"
#include "store/slots.h"
#include "util/text.h"

PG_FUNCTION_INFO_V1(ddlgate_add_extract);
PG_FUNCTION_INFO_V1(ddlgate_drop_extract);
PG_FUNCTION_INFO_V1(ddlgate_lift_fence);

void
extract_take_up_rules(const char *name, const char *written)
{
	if (written != NULL)
		rules_check_fit(name, written);
	identity_review_all();
	journal_rules(answer_extract(name));
}

Datum
ddlgate_add_extract(PG_FUNCTION_ARGS)
{
	const char *name;
	const char *params;

	log_hide_statement();
	call_require_manager();
	name = call_text(fcinfo, 0, "name");
	params = call_text(fcinfo, 1, "params");
	call_claim_name(name);
	setup_require_source();

	process_insert(name, PROCESS_EXTRACT);
	rule_store_replace(name, PROCESS_EXTRACT, params);
	extract_take_up_rules(name, params);
	pending_enter(name);
	PG_RETURN_VOID();
}

static void
require_no_reader(const char *extract)
{
	List *slots = slots_reading(extract);

	if (slots != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("extract \"%s\" is read by replication slot \"%s\"", extract,
					   (char *) linitial(slots)),
				errhint("Call ddlgate.drop_replicat on its target.  If the target is gone, run "
						"%s here.",
						slot_removal_query(linitial(slots))));
}

Datum
ddlgate_drop_extract(PG_FUNCTION_ARGS)
{
	const char *name;

	call_require_manager();
	name = call_text(fcinfo, 0, "name");
	process_lock(name, ExclusiveLock);
	call_require_kind(name, PROCESS_EXTRACT);
	require_no_reader(name);
	if (text_is_listed(fences_read(), name))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("extract \"%s\" is fenced", name),
				errdetail("Dropping it would allow writes here again."),
				errhint("If that is what you want, call ddlgate.lift_fence('%s') first.", name));

	process_delete(name);
	identity_review_all();
	pending_drop(MyDatabaseId, name);
	PG_RETURN_VOID();
}

Datum
ddlgate_lift_fence(PG_FUNCTION_ARGS)
{
	const char *name;

	call_require_manager();
	name = call_text(fcinfo, 0, "extract_name");
	call_require_kind(name, PROCESS_EXTRACT);
	if (!fence_delete(name))
		ereport(NOTICE, errmsg("extract \"%s\" is not fenced", name));
	PG_RETURN_VOID();
}
