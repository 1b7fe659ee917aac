/*
 * attached.h
 *		Which of a partition's indexes the server attached, where it had a choice.
 */
#ifndef DDLGATE_PUBLISH_ATTACHED_H
#define DDLGATE_PUBLISH_ATTACHED_H

#include "wire/record.h"

/* From the OIDs of tables, a list of AttachedIndex.  since is the statement's first command. */
extern List *attached_indexes(const List *tables, CommandId since);

#endif
