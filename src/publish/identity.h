/*
 * identity.h
 *		REPLICA IDENTITY FULL for captured tables that have no usable key.
 *
 * The view ddlgate.forced_identities (relation, previous) lists them.
 */
#ifndef DDLGATE_PUBLISH_IDENTITY_H
#define DDLGATE_PUBLISH_IDENTITY_H

#include "nodes/pg_list.h"

/* Give or take it back for every table, after an extract or its rules came, changed or went. */
extern void identity_review_all(void);

/* The same for a list of tables' OIDs.  Some may be gone.  Both see to AUTOCDR's triggers too. */
extern void identity_review(const List *tables);

/* Write pg_class.relreplident.  The caller has locked the table. */
extern void identity_set(Oid relid, char identity);

/* The owner has chosen an identity, so there is no longer one to go back to. */
extern void identity_forget(Oid relid);

#endif
