/*
 * excluded_users.c
 *		EXCLUDEUSER.
 *
 * WAL does not say who wrote a row.  So such a role's transaction starts with a message that does.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "publish/excluded_users.h"
#include "publish/wal_message.h"
#include "store/rule_store.h"
#include "util/text.h"

static bool is_marked;

bool
excluded_user_is_connected(const RuleSet *extract)
{
	const char *login = extract->options.excluded_users != NIL
							? GetUserNameFromId(GetAuthenticatedUserId(), true)
							: NULL;

	return login != NULL && text_is_listed(extract->options.excluded_users, login);
}

void
excluded_user_mark(void)
{
	if (is_marked || XactReadOnly)
		return;
	foreach_ptr (const RuleSet, extract, rule_store_extracts())
		if (excluded_user_is_connected(extract))
			wal_message_write(WAL_MESSAGE_EXCLUDED_USER, extract->process, NULL);
	is_marked = true;
}

static void
end_transaction(XactEvent event, void *argument)
{
	is_marked = false;
}

static void
end_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *argument)
{
	is_marked &= event != SUBXACT_EVENT_ABORT_SUB;
}

void
excluded_users_init(void)
{
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(end_subtransaction, NULL);
}
