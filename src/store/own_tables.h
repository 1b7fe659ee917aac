/*
 * own_tables.h
 *		Keeping ddlgate's own tables out of other output plugins' streams.
 */
#ifndef DDLGATE_STORE_OWN_TABLES_H
#define DDLGATE_STORE_OWN_TABLES_H

extern void own_tables_init(void);

/* The update script does it first, but pg_upgrade forgets it. */
extern void own_tables_unpublish(void);

#endif
