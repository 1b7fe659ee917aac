/*
 * key_indexes.h
 *		Which unique index the server tied each new foreign key to.
 */
#ifndef DDLGATE_PUBLISH_KEY_INDEXES_H
#define DDLGATE_PUBLISH_KEY_INDEXES_H

#include "wire/record.h"

/* From a list of ObjectAddress that this transaction made, a list of KeyIndex. */
extern List *key_indexes_of(const List *created);

#endif
