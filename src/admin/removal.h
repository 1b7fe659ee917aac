/*
 * removal.h
 *		Clearing up when the extension, or a database that has it, is dropped.
 */
#ifndef DDLGATE_ADMIN_REMOVAL_H
#define DDLGATE_ADMIN_REMOVAL_H

/* Install the hooks. */
extern void removal_init(void);

#endif
