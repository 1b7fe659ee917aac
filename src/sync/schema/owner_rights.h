/*
 * owner_rights.h
 *		Keeping a role's code from running as a superuser while its objects are defined.
 */
#ifndef DDLGATE_SYNC_SCHEMA_OWNER_RIGHTS_H
#define DDLGATE_SYNC_SCHEMA_OWNER_RIGHTS_H

#include "apply/state/applier.h"
#include "wire/answers.h"

/* apply_record, on behalf of the object's owner. */
extern bool apply_as_owner(Applier *applier, const LoadRecord *definition);

/* Install the hooks. */
extern void owner_rights_init(void);

#endif
