/*
 * setup.h
 *		The checks of check_setup that add_extract and add_replicat make too.
 */
#ifndef DDLGATE_ADMIN_SETUP_H
#define DDLGATE_ADMIN_SETUP_H

/* Each raises an error that says what to mend. */
extern void setup_require_source(void);
extern void setup_require_slot(void);
extern void setup_require_target(bool needs_worker);

#endif
