/*
 * sequence_diff.h
 *		Finding the sequences that are behind.
 */
#ifndef DDLGATE_VERIFY_SEQUENCE_DIFF_H
#define DDLGATE_VERIFY_SEQUENCE_DIFF_H

#include "verify/inquiry.h"

/* Of WireReader: how the source's sequences stand.  Read it before the worker is asked for a loan.
 */
extern List *sequences_before(const Inquiry *inquiry);

/* Of Finding.  owners is NIL for all, or else the names of the tables whose sequences count. */
extern List *sequences_report(const Inquiry *inquiry, List *before, List *owners);

#endif
