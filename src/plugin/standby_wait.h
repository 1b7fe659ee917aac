/*
 * standby_wait.h
 *		Holding a transaction back until the source's synchronous standbys have it.
 */
#ifndef DDLGATE_PLUGIN_STANDBY_WAIT_H
#define DDLGATE_PLUGIN_STANDBY_WAIT_H

#include "access/xlogdefs.h"

/* Register ddlgate.wait_for_standbys. */
extern void standby_wait_init(void);

/* If that is on, wait until they have flushed this much.  Raises a passing error after a while. */
extern void standby_wait(XLogRecPtr position);

#endif
