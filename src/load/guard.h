/*
 * guard.h
 *		Keeping a role's code from running as a superuser while its objects are defined.
 */
#ifndef DDLGATE_LOAD_GUARD_H
#define DDLGATE_LOAD_GUARD_H

#include "apply/applier.h"
#include "wire/load.h"

/* apply_record, on behalf of the object's owner. */
extern bool guard_apply(Applier *applier, const LoadRecord *definition);

#endif
