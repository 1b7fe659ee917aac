/*
 * replicat.h
 *		Taking up a replicat that came from a dump, a template or pg_upgrade.
 */
#ifndef DDLGATE_ADMIN_REPLICAT_H
#define DDLGATE_ADMIN_REPLICAT_H

#include "catalog/process.h"

/*
 * Give it an origin at its saved position, and a copy of the slot, since the original may live on.
 * Raises an error if that would lose or repeat a change.
 */
extern void replicat_adopt(const ReplicatState *state);

#endif
