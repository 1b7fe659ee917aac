/*
 * slot_start.h
 *		Making the decoder see what committed while its slot was being made.
 */
#ifndef DDLGATE_PLUGIN_SLOT_START_H
#define DDLGATE_PLUGIN_SLOT_START_H

#include "replication/logical.h"

/* Call it for each record, with a variable that starts as InvalidTransactionId. */
extern void slot_start_note(const LogicalDecodingContext *decoding, TransactionId *ended_before);

/* Call it when a transaction begins, before any catalog is read. */
extern void slot_start_mend(const LogicalDecodingContext *decoding, TransactionId ended_before);

#endif
