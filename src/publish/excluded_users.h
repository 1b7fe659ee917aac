/*
 * excluded_users.h
 *		EXCLUDEUSER.
 */
#ifndef DDLGATE_PUBLISH_EXCLUDED_USERS_H
#define DDLGATE_PUBLISH_EXCLUDED_USERS_H

#include "rules/rules.h"

extern void excluded_users_init(void);

/* Whether the extract leaves out the work of this connection. */
extern bool excluded_user_is_connected(const RuleSet *extract);

/* Call it before anything is written to a table. */
extern void excluded_user_mark(void);

#endif
