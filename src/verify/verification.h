/*
 * verification.h
 *		A whole verify: finding the differences, repairing them, and telling which are left.
 */
#ifndef DDLGATE_VERIFY_VERIFICATION_H
#define DDLGATE_VERIFY_VERIFICATION_H

#include "verify/survey.h"

/* Returns how many it found, and stores them.  Called between a procedure's steps. */
extern int64 verification_run(Inquiry *inquiry, const Extent *extent, bool repairs);

/* The same for a resync, whose worker mends every table unasked. */
extern int64 verification_follow_resync(Inquiry *inquiry);

#endif
