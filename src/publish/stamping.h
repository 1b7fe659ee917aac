/*
 * stamping.h
 *		Stamping this database's own changes to tables under AUTOCDR.
 */
#ifndef DDLGATE_PUBLISH_STAMPING_H
#define DDLGATE_PUBLISH_STAMPING_H

#include "utils/reltrigger.h"

extern void stamping_init(void);

/* While exempt, a connection's changes are a replicat's, which come with their stamps. */
extern void stamping_exempt(bool exempt);

/* Whether a table lacks the triggers that the rules ask for, or has them in vain. */
extern bool stamping_is_amiss(Oid relid);

/* Mend that.  The caller has locked the table. */
extern void stamping_review(Oid relid);

extern bool stamping_owns(const Trigger *trigger);

#endif
